"""etcd's settings. Its --config-file is read as the flags that it stands for."""

from __future__ import annotations

from typing import Any

from . import documents
from .args import Flags, last, number

_SECTIONS = {"client-transport-security": "", "peer-transport-security": "peer-"}


def flags_in(data: bytes) -> Flags:
    config = documents.load(data, "etcd's configuration", as_written=True)
    pairs = [(str(key), value) for key, value in config.items() if key not in _SECTIONS]
    for section, prefix in _SECTIONS.items():
        pairs += [(f"{prefix}{key}", value) for key, value in documents.mapping(config.get(section), section).items()]
    return {name: [_text(value)] for name, value in pairs if value not in (None, "", [])}


def quota_of(flags: Flags) -> int:
    return number(last(flags, "quota-backend-bytes")) or 2 << 30


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
