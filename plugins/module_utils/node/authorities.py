"""The CAs on this host, and the keys that it holds for them."""

from __future__ import annotations

import functools
from typing import Any, Iterator, Sequence

from ..errors import FormatError
from ..pki.certificates import Certificate, load_certificates
from ..pki.issue import Authority
from ..pki.keys import load_key
from .host import Host
from .inventory import key_beside

# While a CA is being replaced: {family: {"old": PEM, "new": PEM, "signer": "old" or "new", "only": bool}}.
ROTATION = "rotation.json"


def trusted_in(host: Host, path: str) -> list[Certificate]:
    """Nothing if the file cannot be read: the CA's own entry reports that."""
    try:
        return load_certificates(host.read(path) or b"") if path else []
    except FormatError:
        return []


def rotation_signer(host: Host, family: str) -> Certificate | None:
    rotation = host.note(ROTATION).get(family)
    return load_certificates(rotation[rotation["signer"]])[0] if rotation else None


def rotation_key_path(host: Host, family: str, side: str) -> str:
    return host.state.path("rotation", f"{family}-{side}.key")


def authority(host: Host, ca_path: str, family: str, acceptable: Sequence[Certificate]) -> Authority | None:
    """One of these CAs for which this host has the key."""
    trusted = trusted_in(host, ca_path)
    for key in _keys(host, ca_path, family):
        matching = [ca for ca in acceptable if ca.matches(key)]
        if matching:
            ca = max(matching, key=lambda each: each.not_after)
            above = [other.not_after for other in trusted if other.pin != ca.pin and ca.issued_by(other)]
            return Authority(ca, key, min(ca.not_after, max(above, default=ca.not_after)))
    return None


@functools.lru_cache(maxsize=8)
def _signing_key(data: bytes) -> Any:
    """Checking an RSA key takes far longer than signing with it."""
    return load_key(data, signing=True)


def _keys(host: Host, ca_path: str, family: str) -> Iterator[Any]:
    for path in (key_beside(ca_path), *(rotation_key_path(host, family, side) for side in ("old", "new"))):
        data = host.read(path)
        if data is not None:
            yield _signing_key(data)
