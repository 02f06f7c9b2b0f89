"""Carry a secret from host to host, so that the controller between them cannot read it."""

from __future__ import annotations

import base64

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from ..errors import Day2Error

# Every envelope has a key of its own, so one nonce serves.
_NONCE = bytes(12)
_RAW = serialization.Encoding.Raw


def new_opener() -> bytes:
    """The receiver's secret. It stays on the receiver."""
    return X25519PrivateKey.generate().private_bytes(
        _RAW, serialization.PrivateFormat.Raw, serialization.NoEncryption()
    )


def address_of(opener: bytes) -> str:
    return base64.b64encode(_public(X25519PrivateKey.from_private_bytes(opener))).decode()


def seal(secret: bytes, address: str) -> str:
    try:
        sender, receiver = X25519PrivateKey.generate(), base64.b64decode(address)
        cipher = _cipher(sender, receiver, _public(sender) + receiver)
    except ValueError:
        raise Day2Error("The address to encrypt a key for is damaged. Nothing was sent. Run again.") from None
    return base64.b64encode(_public(sender) + cipher.encrypt(_NONCE, secret, None)).decode()


def unseal(envelope: str, opener: bytes) -> bytes:
    try:
        receiver, data = X25519PrivateKey.from_private_bytes(opener), base64.b64decode(envelope)
        return _cipher(receiver, data[:32], data[:32] + _public(receiver)).decrypt(_NONCE, data[32:], None)
    except (InvalidTag, ValueError):
        raise Day2Error("A key arrived that was not encrypted for this host. Nothing was changed. Run again.") from None


def _public(key: X25519PrivateKey) -> bytes:
    return key.public_key().public_bytes(_RAW, serialization.PublicFormat.Raw)


def _cipher(own: X25519PrivateKey, other: bytes, context: bytes) -> AESGCM:
    shared = own.exchange(X25519PublicKey.from_public_bytes(other))
    return AESGCM(HKDF(hashes.SHA256(), 32, None, b"day2.kubeadm envelope 1" + context).derive(shared))
