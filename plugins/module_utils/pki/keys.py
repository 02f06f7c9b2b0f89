"""Private keys."""

from __future__ import annotations

import contextlib
import hashlib
import logging
from typing import Any

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from ..errors import FormatError
from .pem import blocks, is_key

log = logging.getLogger(__name__)


def load_key(data: bytes, *, signing: bool = False) -> Any:
    found = list({block for block in blocks(data) if is_key(block)})
    if len(found) != 1:
        raise FormatError("it holds several private keys" if found else "it holds no private key")
    try:
        if not signing:
            # Checking an RSA key's primes takes longer than all the rest of a report. Older versions lack the switch.
            with contextlib.suppress(TypeError):
                return serialization.load_der_private_key(found[0].der, None, unsafe_skip_rsa_key_validation=True)
        return serialization.load_der_private_key(found[0].der, None)
    except Exception:  # cryptography's parsers raise many unrelated types
        raise FormatError("its private key is damaged or of an unsupported type") from None


def key_pem(key: Any) -> bytes:
    classic = isinstance(key, (rsa.RSAPrivateKey, ec.EllipticCurvePrivateKey))
    form = serialization.PrivateFormat.TraditionalOpenSSL if classic else serialization.PrivateFormat.PKCS8
    return key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())


def public_pem(public: Any) -> bytes:
    return public.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)


def new_key_like(public: Any) -> Any:
    if isinstance(public, ec.EllipticCurvePublicKey):
        return ec.generate_private_key(public.curve)
    if isinstance(public, ed25519.Ed25519PublicKey):
        return ed25519.Ed25519PrivateKey.generate()
    return rsa.generate_private_key(65537, max(2048, getattr(public, "key_size", 0)))


def pin(public: Any) -> str:
    """Return a public key's SHA-256, in the form of kubeadm's --discovery-token-ca-cert-hash."""
    der = public.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    return "sha256:" + hashlib.sha256(der).hexdigest()


def pins_in(data: bytes, *, only_private: bool = False) -> set[str]:
    """Return the pin of each key in a PEM file, whether it is a public key, a private key or in a certificate."""
    found = set()
    for block in blocks(data):
        if only_private and not is_key(block):
            continue
        try:
            if is_key(block):
                found.add(pin(load_key(block.pem).public_key()))
            elif block.label.endswith("PUBLIC KEY"):
                found.add(pin(serialization.load_pem_public_key(block.pem)))
            elif block.label == "CERTIFICATE":
                found.add(pin(x509.load_der_x509_certificate(block.der).public_key()))
        except (ValueError, UnsupportedAlgorithm) as error:
            log.debug("a %s block cannot be read (%s), and is skipped", block.label.lower(), type(error).__name__)
    return found


def hash_for(key: Any) -> Any:
    if isinstance(key, ec.EllipticCurvePrivateKey) and key.key_size > 256:
        return hashes.SHA384()
    return None if isinstance(key, ed25519.Ed25519PrivateKey) else hashes.SHA256()
