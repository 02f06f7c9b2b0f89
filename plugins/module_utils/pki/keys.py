"""Private keys."""

from __future__ import annotations

import contextlib
import hashlib
from typing import Any

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from ..errors import FormatError
from .pem import blocks, is_key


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
    """A public key's identity, in the form of kubeadm's --discovery-token-ca-cert-hash."""
    der = public.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    return "sha256:" + hashlib.sha256(der).hexdigest()


def pins_in(data: bytes, *, only_private: bool = False) -> set[str]:
    """The public keys that a file stands for, whether it holds them as such, as private keys or in certificates."""
    found = set()
    for block in (block for block in blocks(data) if is_key(block) or not only_private):
        with contextlib.suppress(ValueError, UnsupportedAlgorithm):
            if is_key(block):
                found.add(pin(load_key(block.pem).public_key()))
            elif block.label.endswith("PUBLIC KEY"):
                found.add(pin(serialization.load_pem_public_key(block.pem)))
            elif block.label == "CERTIFICATE":
                found.add(pin(x509.load_der_x509_certificate(block.der).public_key()))
    return found


def hash_for(key: Any) -> Any:
    if isinstance(key, ec.EllipticCurvePrivateKey) and key.key_size > 256:
        return hashes.SHA384()
    return None if isinstance(key, ed25519.Ed25519PrivateKey) else hashes.SHA256()
