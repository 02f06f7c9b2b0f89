"""The key that encrypts what the API servers store. To turn encryption off is to rotate to no key."""

from __future__ import annotations

import base64
import json
import os
import secrets
import string
from typing import Iterator

from ...config.args import last
from ...config.components import APISERVER
from ...config.durations import iso, utc_now
from ...config.encryption import FLAG, IDENTITY, PLAIN, Encryption, Key, Rule, split
from ...errors import Day2Error
from ...node.files import Write, write_to
from ...records import Json
from .kind import Kind, Options
from .names import ENCRYPTION

# Kubespray rewrites the file as one key of this name, so a rotation there goes by way of another.
KUBESPRAYS, _INTERIM = "key", "-interim"
_FILE = "secrets_encryption.yaml"


def due(present: Encryption, goal: str, resources: list[str]) -> list[str]:
    """The resources whose key is to be replaced now, as the file lists them. Those of a KMS never are."""
    rules = [rule for rule in present.rules if rule.providers and rule.writer.kind != "kms"]
    if goal == "disabled":
        return [name for rule in rules if any(key.is_local for key in rule.providers) for name in rule.resources]
    ours = [name for rule in rules if rule.writer.is_local for name in rule.resources]
    if goal == "rotate" and not ours:
        why = "a KMS has the keys, so rotate them there" if present.rules and not rules else "use enabled first"
        raise Day2Error(f"no key encrypts that could be rotated: {why}")
    plain = [present.listed_as(name) or name for name in resources if present.keys_for(name)[0] == PLAIN]
    plain = plain if goal == "enabled" else []
    return list(dict.fromkeys([*ours, *plain])) if goal == "rotate" or plain or _interim(present) else []


def rules_at(present: Encryption, target: Json, provider: Json) -> Iterator[Rule]:
    """Identity stays as a reader, as in Kubespray's file. So does a KMS."""
    new = dict(split(provider))
    unlisted = [name for name in target["resources"] if name not in present.resources]
    for rule in (*present.rules, *(Rule([name], dict(IDENTITY)) for name in unlisted)):
        providers = rule.providers
        if set(rule.resources) & set(target["resources"]):
            stay = {key: each for key, each in providers.items() if not (target["only"] and key.is_local)}
            providers = {**new, **stay} if target["signer"] == "new" else {**providers, **new}
        yield Rule(rule.resources, providers)


class EncryptionKeys(Kind):
    name, users = ENCRYPTION, (APISERVER,)

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._api = self.view.components[APISERVER]
        self._inside = f"{os.path.dirname(last(self._api.flags, 'client-ca-file'))}/{_FILE}"
        self._path = self._api.path(FLAG) or self._api.host_path(self._inside)
        self._data = self.view.read(self._path)
        if self._api.path(FLAG) and self._data is None:
            raise Day2Error(f"{self._path}, which --{FLAG} names, does not exist. Restore it from another host")
        self._present = Encryption(self._data)
        if not self._api.path(FLAG) and not self.note and any(rule.writer != PLAIN for rule in self._present.rules):
            raise Day2Error(
                f"{self._path} holds keys, but no --{FLAG} names it. Put the flag back, or move the file away"
            )

    def look(self) -> Json:
        by_kms = [name for rule in self._present.rules if rule.writer.kind == "kms" for name in rule.resources]
        return {
            "meaning": [(rule.resources, list(rule.providers)) for rule in self._present.rules],
            "due": not self.note and bool(self._due()),
            "warnings": [f"A KMS encrypts {', '.join(by_kms)}, which is left alone."] if by_kms else [],
        }

    def begin(self) -> tuple[Json, bytes]:
        turns_off = self.wish["goal"] == "disabled"
        provider = IDENTITY[PLAIN] if turns_off else self._provider()
        ((key, _),) = split(provider)
        note = {"old": "", "new": f"{key.prefix}{key.digest[:16]}", "resources": self._due(), "turns_off": turns_off}
        return note, json.dumps(provider).encode()

    def writes(self, target: Json) -> tuple[list[Write], dict[str, str]]:
        secret = self.host.read(self.secret_path(target["new"]))
        known = (each for rule in self._present.rules for key, each in rule.providers.items() if _is(key, target))
        provider = json.loads(secret) if secret else next(known, None)
        if not provider:
            raise Day2Error(f"the new key is neither in {self._path} nor kept. Copy that file from another host")
        rules = list(rules_at(self._present, target, provider))
        writes = (
            [] if repr(rules) == repr(self._present.rules) else [write_to(self._path, self._present.with_rules(rules))]
        )
        if target["only"] and writes:
            writes.insert(0, Write(self._retired_path(target), self._data))
        return writes, {} if self._api.path(FLAG) else {FLAG: self._inside}

    def settle(self) -> Json:
        now, note, born = iso(utc_now()), self.note, self.record.get("born", {})
        made = {key.digest: now for key in self._present.keys if note and key.digest and _is(key, note)}
        self.remember(born={**made, **born})
        if not note or not note["only"] or not self.host.exists(self._retired_path(note)):
            return {}
        snapshots = [
            path
            for name in self.host.state.names("snapshots")
            for path in self.host.listing(self.host.state.path("snapshots", name))
        ]
        return {
            "warnings": [
                "etcd snapshots from before this run need a key that has been dropped. The old file is in"
                f" {os.path.dirname(self._retired_path(note))} on each control-plane host. Archives of"
                " day2.kubeadm.backup have their own, unless a host that runs only etcd has made them.",
                *([f"On {self.host.name} those are: {', '.join(snapshots)}."] if snapshots else []),
            ]
        }

    def _retired_path(self, target: Json) -> str:
        return self.host.state.path(
            "retired", f"{self.options.run}-{os.path.basename(self.secret_path(target['new']))}"
        )

    def _due(self) -> list[str]:
        return due(self._present, self.wish["goal"], self.wish["resources"])

    def _provider(self) -> Json:
        """The secret is 32 letters and digits, since it passes through Kubespray's text filters."""
        writers = [rule.writer for rule in self._present.rules if rule.writer.is_local]
        kind = self.wish["algorithm"] or next((key.kind for key in writers), "secretbox")
        interim = _interim(self._present)
        text = "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(32))
        secret = (
            interim[kind]["keys"][0]["secret"]
            if interim and kind in interim
            else base64.b64encode(text.encode()).decode()
        )
        name = f"day2-{utc_now():%Y%m%d%H%M%S}"
        if interim or self.wish["is_kubespray"] or any(key.name == KUBESPRAYS for key in writers):
            is_taken = any(key.name == KUBESPRAYS for key in self._present.keys)
            name = f"{name}{_INTERIM}" if is_taken else KUBESPRAYS
        return {kind: {"keys": [{"name": name, "secret": secret}]}}


def _interim(present: Encryption) -> Json | None:
    found = (rule.providers[rule.writer] for rule in present.rules if rule.writer.name.endswith(_INTERIM))
    return next(found, None)


def _is(key: Key, note: Json) -> bool:
    return bool(f"{key.prefix}{key.digest[:16]}" == note["new"])
