"""Encrypt a secret for one host, so that the controller, which relays it, cannot read it."""

from __future__ import annotations

import base64
import secrets
from typing import Iterable, Iterator

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from ..errors import Day2Error

# Every envelope has a key of its own, so one nonce serves.
_NONCE = bytes(12)
# FIPS mode allows this curve. Any 32 bytes are below its order.
_CURVE = ec.SECP384R1()
_PUBLIC_KEY_BYTES = 97


def new_private_key() -> bytes:
    """Return a new private key for a receiver. The key must stay on that host."""
    return secrets.token_bytes(32)


def public_key_of(private_key: bytes) -> str:
    return base64.b64encode(_public(_private(private_key))).decode()


def seal(secret: bytes, public_key: str) -> str:
    """Encrypt a secret for the holder of a public key, and return the envelope as base64."""
    try:
        sender, receiver = ec.generate_private_key(_CURVE), base64.b64decode(public_key)
        cipher = _cipher(sender, receiver, _public(sender) + receiver)
    except ValueError:
        raise Day2Error("The public key to encrypt a key for is damaged. Nothing was sent. Run again.") from None
    return base64.b64encode(_public(sender) + cipher.encrypt(_NONCE, secret, None)).decode()


def unseal(envelope: str, private_key: bytes) -> bytes:
    try:
        receiver, data = _private(private_key), base64.b64decode(envelope)
        return _cipher(receiver, data[:_PUBLIC_KEY_BYTES], data[:_PUBLIC_KEY_BYTES] + _public(receiver)).decrypt(
            _NONCE, data[_PUBLIC_KEY_BYTES:], None
        )
    except (InvalidTag, ValueError):
        raise Day2Error("A key arrived that was not encrypted for this host. Nothing was changed. Run again.") from None


def sealed_stream(chunks: Iterable[bytes], key: bytes) -> Iterator[bytes]:
    """Encrypt data that is too large for an envelope. Use the key for nothing else, and send it in an envelope."""
    cipher = Cipher(algorithms.AES(key), modes.GCM(_NONCE)).encryptor()
    yield from map(cipher.update, chunks)
    yield cipher.finalize() + cipher.tag


def opened_stream(chunks: Iterable[bytes], key: bytes) -> Iterator[bytes]:
    """Decrypt a `sealed_stream`. The data is authenticated only at its end, so trust no chunk before that."""
    cipher, tag = Cipher(algorithms.AES(key), modes.GCM(_NONCE)).decryptor(), b""
    for chunk in chunks:
        data = tag + chunk
        yield cipher.update(data[:-16])
        tag = data[-16:]
    try:
        cipher.finalize_with_tag(tag)
    except (InvalidTag, ValueError):
        raise Day2Error("A file was damaged on its way to this host. Run again") from None


def _private(private_key: bytes) -> ec.EllipticCurvePrivateKey:
    return ec.derive_private_key(int.from_bytes(private_key, "big"), _CURVE)


def _public(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.public_key().public_bytes(serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint)


def _cipher(own: ec.EllipticCurvePrivateKey, other: bytes, context: bytes) -> AESGCM:
    shared = own.exchange(ec.ECDH(), ec.EllipticCurvePublicKey.from_encoded_point(_CURVE, other))
    return AESGCM(HKDF(hashes.SHA256(), 32, None, b"day2.kubeadm envelope 2" + context).derive(shared))
