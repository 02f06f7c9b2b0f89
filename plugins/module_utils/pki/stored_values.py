"""Test whether an encryption file can decrypt a value in etcd. A key's name alone proves nothing."""

from __future__ import annotations

import base64
import hmac
import logging
import struct
from typing import Any, Sequence

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from ..config.encryption import PLAIN, Encryption, key_of

log = logging.getLogger(__name__)

# How a stored object begins: as protobuf, JSON or CBOR.
_OBJECT_STARTS = (b"k8s\0", b'{"', b"\xd9\xd9\xf7")
_SALSA_CONSTANTS = struct.unpack("<4I", b"expand 32-byte k")
_SALSA_QUARTERS = (
    *((0, 4, 8, 12), (5, 9, 13, 1), (10, 14, 2, 6), (15, 3, 7, 11)),
    *((0, 1, 2, 3), (5, 6, 7, 4), (10, 11, 8, 9), (15, 12, 13, 14)),
)
_WORD = 0xFFFFFFFF


def can_read(encryption: Encryption, path: str, value: bytes, is_secret: bool) -> bool:
    """Return whether a configuration can decrypt the value at `path` in etcd.

    A Secret needs a key of the rule for Secrets, and another value any key. A KMS is matched by its name alone.
    """
    prefix = key_of(value).prefix
    data = value[len(prefix.encode()) :]
    allowed = encryption.keys_for("secrets") if is_secret else {PLAIN, *encryption.keys}
    providers = {key: provider for rule in encryption.rules for key, provider in rule.providers.items()}
    return any(
        not key.is_local or was_encrypted_with(key.kind, _secret_in(providers[key][key.kind]), path, data)
        for key in allowed
        if key.prefix == prefix
    )


def _secret_in(provider: dict[str, Any]) -> bytes:
    """Return a provider's key. One that is not base64 gives empty bytes, which decrypt nothing."""
    try:
        return base64.b64decode(str(provider["keys"][0].get("secret")))
    except ValueError:
        log.debug("a key in the encryption configuration is not base64, and decrypts nothing")
        return b""


def was_encrypted_with(kind: str, secret: bytes, path: str, data: bytes) -> bool:
    """Return whether `secret` decrypts `data`, which is what follows the prefix in the value at `path`."""
    try:
        if kind == "aesgcm":
            AESGCM(secret).decrypt(data[:12], data[12:], path.encode())
            return True
        if kind == "aescbc":
            return _is_padded_object(Cipher(algorithms.AES(secret), modes.CBC(data[:16])).decryptor().update(data[16:]))
        return kind == "secretbox" and hmac.compare_digest(_secretbox_tag(secret, data[:24], data[40:]), data[24:40])
    except (InvalidTag, ValueError, struct.error):  # a wrong key, or a key or a value of the wrong length
        return False


def _is_padded_object(clear: bytes) -> bool:
    """Return whether CBC's output is an object. Padding alone is no proof: one wrong key in 256 gives it."""
    return clear.startswith(_OBJECT_STARTS) and 0 < clear[-1] <= 16 and clear.endswith(clear[-1:] * clear[-1])


def _secretbox_tag(secret: bytes, nonce: bytes, ciphertext: bytes) -> bytes:
    """Compute Poly1305 under the first 32 bytes of XSalsa20's stream, which the library cryptography lacks."""
    mixed = _salsa_rounds(_salsa_state(struct.unpack("<8I", secret), nonce[:16]))
    state = _salsa_state([mixed[at] for at in (0, 5, 10, 15, 6, 7, 8, 9)], nonce[16:] + bytes(8))
    stream = struct.pack("<16I", *((one + other) & _WORD for one, other in zip(state, _salsa_rounds(state))))
    factor, total = int.from_bytes(stream[:16], "little") & 0x0FFFFFFC0FFFFFFC0FFFFFFC0FFFFFFF, 0
    prime = (1 << 130) - 5
    for at in range(0, len(ciphertext), 16):
        total = (total + int.from_bytes(ciphertext[at : at + 16] + b"\1", "little")) * factor % prime
    return (total + int.from_bytes(stream[16:32], "little")).to_bytes(17, "little")[:16]


def _salsa_state(key: Sequence[int], nonce: bytes) -> list[int]:
    first, second, third, fourth = _SALSA_CONSTANTS
    return [first, *key[:4], second, *struct.unpack("<4I", nonce), third, *key[4:], fourth]


def _salsa_rounds(state: Sequence[int]) -> list[int]:
    words = list(state)
    for a, b, c, d in _SALSA_QUARTERS * 10:
        for into, one, other, shift in ((b, a, d, 7), (c, b, a, 9), (d, c, b, 13), (a, d, c, 18)):
            total = (words[one] + words[other]) & _WORD
            words[into] ^= (total << shift) & _WORD | total >> (32 - shift)
    return words
