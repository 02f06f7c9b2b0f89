"""Find the values in etcd that an archive's encryption file cannot decrypt."""

from __future__ import annotations

import base64
from typing import Iterable

from ...config.encryption import PLAIN, Encryption, key_of
from ...pki.stored_values import can_read
from ...records import Json


def missing_keys(encryption: Encryption, root: str, values: Iterable[tuple[str, bytes]]) -> list[Json]:
    """Describe each missing key.

    An entry counts the values that need the key, and has the shortest of them, on which a restore can try its keys.
    """
    found: dict[str, Json] = {}
    for path, value in values:
        is_secret = path.startswith(f"{root}/secrets/")
        # An API server writes its own leases anew every few seconds.
        if path.startswith(f"{root}/masterleases/") or can_read(encryption, path, value, is_secret):
            continue
        key, sample = key_of(value), base64.b64encode(value).decode()
        name = "the provider identity" if key == PLAIN else str(key)
        entry = found.setdefault(name, {"key": name, "count": 0})
        entry["count"] += 1
        if "value" not in entry or len(sample) < len(entry["value"]):
            entry.update(path=path, value=sample, is_secret=is_secret)
    return list(found.values())
