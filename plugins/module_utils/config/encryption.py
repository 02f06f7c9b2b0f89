"""The API server's EncryptionConfiguration: which keys read and write each resource."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import Any, Iterator, NamedTuple, Sequence

from . import documents
from .documents import mapping, mappings
from .encrypted_resources import covering
from .rewrite import rewrite

FLAG = "encryption-provider-config"
RELOAD_FLAG = f"{FLAG}-automatic-reload"
_PREFIX = "k8s:enc:"
_HEAD = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration"}


class Key(NamedTuple):
    """One key of an encryption provider. `digest` is the SHA-256 of its secret, if the file holds one."""

    # The prefix of each value in etcd that this key has encrypted. Plain text has no prefix.
    prefix: str
    digest: str = ""

    def __str__(self) -> str:
        return f"the key {self.label}" if self.prefix else "no encryption"

    @property
    def label(self) -> str:
        return self.prefix[len(_PREFIX) : -1]

    @property
    def kind(self) -> str:
        return self.label.partition(":")[0] or "identity"

    @property
    def name(self) -> str:
        return self.label.split(":", 2)[-1]

    @property
    def id(self) -> str:
        """An identifier that is unique to this key, and reveals nothing of its secret."""
        return f"{self.prefix}{self.digest[:16]}"

    @property
    def is_local(self) -> bool:
        """Whether the file holds the key's secret, which it does not for a KMS."""
        return bool(self.digest)


PLAIN = Key("")
IDENTITY: dict[Key, dict[str, Any]] = {PLAIN: {"identity": {}}}


@dataclass
class Rule:
    resources: list[str]
    # The keys in order, each with a provider entry that holds only that key.
    providers: dict[Key, dict[str, Any]]

    @property
    def writer(self) -> Key:
        return next(iter(self.providers), PLAIN)


class Encryption:
    def __init__(self, data: bytes | None) -> None:
        """Parse an EncryptionConfiguration. With None, nothing is encrypted."""
        config = {} if data is None else documents.load(data, "an encryption configuration", as_written=True)
        self._data = data
        self.rules = [
            Rule(
                [str(each) for each in rule["resources"]] if isinstance(rule.get("resources"), list) else [],
                dict(each for provider in mappings(rule.get("providers"), "providers") for each in split(provider)),
            )
            for rule in mappings(config.get("resources"), "resources")
        ]
        self._keys: dict[str, list[Key]] = {}
        for rule in self.rules:
            for resource in rule.resources:
                self._keys.setdefault(resource, []).extend(rule.providers)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Encryption) and self._keys == other._keys

    @property
    def resources(self) -> list[str]:
        """The names that the rules list, such as secrets, widgets.example.org or *.apps."""
        return list(self._keys)

    @property
    def keys(self) -> set[Key]:
        return {key for keys in self._keys.values() for key in keys}

    def with_only(self, key: Key) -> Encryption:
        """Return a configuration that has only the given key, for Secrets."""
        provider = next(rule.providers[key] for rule in self.rules if key in rule.providers)
        return Encryption(Encryption(None).with_rules([Rule(["secrets"], {key: provider})]))

    def keys_for(self, resource: str) -> Sequence[Key]:
        """Return the keys for a resource. The first one encrypts, and all decrypt."""
        return self._keys.get(self.listed_as(resource), [PLAIN])

    def lacking_of(self, other: Encryption) -> list[Key]:
        """List the keys that this configuration lacks to read data that was written under `other`."""
        return list(dict.fromkeys(key for _, key in self._missing_keys(other)))

    def also_reading(self, other: Encryption) -> bytes:
        """Return this file with the keys that it lacks from `other` added, for decrypting only."""
        rules = [Rule(rule.resources, dict(rule.providers)) for rule in self.rules]
        known = {**IDENTITY, **{key: each for rule in other.rules for key, each in rule.providers.items()}}
        for resource, key in self._missing_keys(other):
            name = self.listed_as(resource) or resource
            if not any(name in rule.resources for rule in rules):
                rules.append(Rule([name], dict(IDENTITY)))
            next(rule for rule in rules if name in rule.resources).providers.setdefault(key, known[key])
        return self.with_rules(rules)

    def with_rules(self, rules: Sequence[Rule]) -> bytes:
        """Return this file with the given rules. A rule that has not changed keeps its text."""
        given = documents.load(self._data, "an encryption configuration") if self._data else dict(_HEAD)
        as_it_was = {repr(rule): entry for rule, entry in zip(self.rules, given.get("resources") or [])}
        entries = [
            as_it_was.get(repr(rule)) or {"resources": rule.resources, "providers": list(rule.providers.values())}
            for rule in rules
        ]
        return rewrite(self._data or "", {**given, "resources": entries}).encode()

    def listed_as(self, resource: str) -> str:
        """Return the name under which a rule covers the resource, or an empty string."""
        return next((name for name in covering(resource) if self._keys.get(name)), "")

    def _missing_keys(self, other: Encryption) -> Iterator[tuple[str, Key]]:
        for resource in dict.fromkeys([*self.resources, *other.resources]):
            yield from ((resource, key) for key in other.keys_for(resource) if key not in self.keys_for(resource))


def key_of(value: bytes) -> Key:
    """Return the key that a value in etcd was written with. The value gives the key's name, and no digest."""
    parts = value[:300].split(b":", 5)
    return Key(b":".join([*parts[:5], b""]).decode(errors="replace")) if value.startswith(_PREFIX.encode()) else PLAIN


def split(provider: dict[str, Any]) -> Iterator[tuple[Key, dict[str, Any]]]:
    """Yield each key of a provider entry, with an entry that holds only that key."""
    for kind, given in provider.items():
        settings = mapping(given, kind)
        if kind == "identity":
            yield from IDENTITY.items()
        elif kind == "kms":
            typed = {
                name: documents.load_all(value)[0] if name == "cachesize" and value else value
                for name, value in settings.items()
            }
            yield Key(f"{_PREFIX}kms:{settings.get('apiVersion') or 'v1'}:{settings.get('name')}:"), {kind: typed}
        for key in mappings(settings.get("keys"), "keys"):
            digest = hashlib.sha256(str(key.get("secret")).encode()).hexdigest()
            yield Key(f"{_PREFIX}{kind}:v1:{key.get('name')}:", digest), {kind: {"keys": [key]}}
