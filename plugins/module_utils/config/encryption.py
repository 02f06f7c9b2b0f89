"""The API server's EncryptionConfiguration: which keys read and write each resource."""

from __future__ import annotations

import hashlib
from typing import Any, NamedTuple, Sequence

from . import documents
from .documents import mapping, mappings

FLAG = "encryption-provider-config"
_MARK = "k8s:enc:"


class Key(NamedTuple):
    # What each value that it wrote starts with in etcd. Plain text has no prefix.
    prefix: str
    digest: str = ""

    def __str__(self) -> str:
        return f"the key {self.prefix[len(_MARK) : -1]}" if self.prefix else "no encryption"


PLAIN = Key("")


class Encryption:
    def __init__(self, data: bytes | None) -> None:
        """With None, nothing is encrypted."""
        config = {} if data is None else documents.load(data, "an encryption configuration", as_written=True)
        self._keys: dict[str, list[Key]] = {}
        for rule in mappings(config.get("resources"), "resources"):
            keys = [key for provider in mappings(rule.get("providers"), "providers") for key in _keys(provider)]
            for resource in rule["resources"] if isinstance(rule.get("resources"), list) else ():
                self._keys.setdefault(str(resource), []).extend(keys)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Encryption) and self._keys == other._keys

    @property
    def resources(self) -> list[str]:
        """Such as secrets, widgets.example.org or *.apps."""
        return list(self._keys)

    @property
    def keys(self) -> set[Key]:
        return {key for keys in self._keys.values() for key in keys}

    def keys_for(self, resource: str) -> Sequence[Key]:
        """The first one writes, and all read."""
        names = (resource, f"*.{resource.partition('.')[2]}", "*.*")
        return next((self._keys[name] for name in names if self._keys.get(name)), [PLAIN])


def key_of(value: bytes) -> Key:
    """What a value in etcd was written with. It tells the key's name alone."""
    parts = value[:300].split(b":", 5)
    return Key(b":".join([*parts[:5], b""]).decode(errors="replace")) if value.startswith(_MARK.encode()) else PLAIN


def _keys(provider: dict[str, Any]) -> list[Key]:
    found = []
    for kind, given in provider.items():
        settings = mapping(given, kind)
        if kind == "identity":
            found.append(PLAIN)
        elif kind == "kms":
            found.append(Key(f"{_MARK}kms:{settings.get('apiVersion') or 'v1'}:{settings.get('name')}:"))
        for key in mappings(settings.get("keys"), "keys"):
            digest = hashlib.sha256(str(key.get("secret")).encode()).hexdigest()
            found.append(Key(f"{_MARK}{kind}:v1:{key.get('name')}:", digest))
    return found
