"""Rotate the key that encrypts what the API servers store. Turning encryption off is a rotation to no key."""

from __future__ import annotations

import base64
import json
import os
import secrets
import string
from typing import Iterator

from ...config.args import last
from ...config.components import APISERVER, ETCD
from ...config.durations import iso, utc_now
from ...config.encrypted_resources import checked, covering, first_minor_for, merged
from ...config.encryption import FLAG, IDENTITY, PLAIN, Encryption, Rule, split
from ...config.kubespray_encryption import Inventory, file_refusal
from ...errors import Day2Error
from ...node.encryption import RESTORED_KEYS
from ...node.files import Write, write_to
from ...records import Json
from .kind import Kind, Options
from .names import ENCRYPTION, RESTORED
from .resources import require_support

# Kubespray rewrites the file as one key of this name, so a rotation there goes by way of another.
KUBESPRAYS, _INTERIM = "key", "-interim"
_FILE = "secrets_encryption.yaml"


def due(present: Encryption, goal: str, resources: list[str]) -> list[str]:
    """Return the resources whose key is to be replaced now, as the file lists them. A KMS's never are."""
    rules = [rule for rule in present.rules if rule.providers and rule.writer.kind != "kms"]
    if goal == "disabled":
        return [name for rule in rules if any(key.is_local for key in rule.providers) for name in rule.resources]
    ours = [name for rule in rules if rule.writer.is_local for name in rule.resources]
    if goal == "rotate" and not ours:
        why = "a KMS has the keys, so rotate them there" if present.rules and not rules else "use enabled first"
        raise Day2Error(f"no key encrypts that could be rotated: {why}")
    plain = in_plain_text(present, resources) if goal == "enabled" else []
    return list(dict.fromkeys([*ours, *plain])) if goal == "rotate" or plain or interim_provider(present) else []


def in_plain_text(present: Encryption, resources: list[str]) -> list[str]:
    """Return those of the resources that have no key. A wildcard also brings the narrower rules that have none."""
    wanted = [name for name in map(checked, resources) if present.keys_for(name)[0] == PLAIN]
    narrower = [name for name in present.resources if set(covering(name)) & set(wanted)]
    narrower = [name for name in narrower if present.keys_for(name)[0] == PLAIN]
    return [*narrower, *filter(None, map(present.listed_as, wanted)), *_unlisted(present, wanted)]


def _unlisted(present: Encryption, names: list[str]) -> list[str]:
    """Return the names that need a rule of their own."""
    return merged(name for name in names if not present.listed_as(name))


def rules_at(present: Encryption, target: Json, provider: Json) -> Iterator[Rule]:
    """Yield the rules for the `target` stage. Identity stays as a reader, as in Kubespray's file, and so does a KMS."""
    new = dict(split(provider))
    unlisted = _unlisted(present, target["resources"])
    concerned = {present.listed_as(name) or name for name in target["resources"]}
    for rule in (*present.rules, *(Rule([name], dict(IDENTITY)) for name in unlisted)):
        providers = rule.providers
        if concerned & set(rule.resources):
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
        self._restored = self.view.note(RESTORED_KEYS)
        is_unused = not self._api.path(FLAG) and any(rule.writer != PLAIN for rule in self._present.rules)
        if is_unused and not self.note and self.desired.get("goal") != RESTORED:
            raise Day2Error(
                f"{self._path} holds keys, but no --{FLAG} names it. Put the flag back, or move the file away"
            )

    def observe(self) -> Json:
        self._require_kubespray_keeps_it()
        by_kms = [name for rule in self._present.rules if rule.writer.kind == "kms" for name in rule.resources]
        added = [] if self.note else _unlisted(self._present, self._due())
        if any(map(first_minor_for, added)):
            require_support(self.options.access.ready_api(), added)
        warns = by_kms and self.desired["goal"] != RESTORED
        return {
            "meaning": sorted((rule.resources, list(rule.providers)) for rule in self._without_restored_keys()),
            "restored": bool(self._restored),
            "runs_etcd": ETCD in self.view.components,
            "due": not self.note and bool(self._due()),
            "rotates_twice": self._rotates_twice(),
            "warnings": [f"A KMS encrypts {', '.join(by_kms)}, which is left alone."] if warns else [],
        }

    def has_work(self) -> bool:
        return bool(self.note or self._restored or self._due())

    def new_secret(self) -> bytes | None:
        provider = self.note and self._new_provider(self.note)
        return json.dumps(provider).encode() if provider else None

    def begin(self) -> tuple[Json, bytes]:
        turns_off = self.desired["goal"] == "disabled"
        provider = IDENTITY[PLAIN] if turns_off else self._provider()
        ((key, _),) = split(provider)
        note = {"old": "", "new": key.id, "resources": self._due(), "turns_off": turns_off}
        return note, json.dumps(provider).encode()

    def writes(self, target: Json) -> tuple[list[Write], dict[str, str]]:
        if target.get(RESTORED):
            rules = self._without_restored_keys()
            return [] if rules == self._present.rules else [write_to(self._path, self._present.with_rules(rules))], {}
        provider = self._new_provider(target)
        if not provider:
            raise Day2Error(f"the new key is neither in {self._path} nor kept. Copy that file from another host")
        rules = list(rules_at(self._present, target, provider))
        writes = (
            [] if repr(rules) == repr(self._present.rules) else [write_to(self._path, self._present.with_rules(rules))]
        )
        if target["only"] and writes:
            writes.insert(0, Write(self._retired_path(target), self._data))
        return writes, {} if self._api.path(FLAG) else {FLAG: self._inside}

    def finalize(self) -> Json:
        now, note, born = iso(utc_now()), self.note, self.record.get("born", {})
        made = {key.digest: now for key in self._present.keys if note and key.digest and key.id == note["new"]}
        self.remember(born={**made, **born})
        if self.options.target.get(RESTORED):
            self._forget_restore()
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

    def _new_provider(self, target: Json) -> Json | None:
        """Return the target's new provider, from the state folder or else from the encryption file."""
        secret = self.host.read(self.secret_path(target["new"]))
        known = (
            each for rule in self._present.rules for key, each in rule.providers.items() if key.id == target["new"]
        )
        return json.loads(secret) if secret else next(known, None)

    def _without_restored_keys(self) -> list[Rule]:
        """Return the rules without the keys that a restore has added for reading."""
        added = self._restored.get("added", [])
        return [
            Rule(
                rule.resources,
                {key: each for key, each in rule.providers.items() if key == rule.writer or key.id not in added},
            )
            for rule in self._present.rules
        ]

    def _forget_restore(self) -> None:
        if self._without_restored_keys() != self._present.rules:
            raise Day2Error(f"{self._path} still has the archive's key. Run day2.kubeadm.encryption")
        if self._restored:
            self.host.state.save(None, RESTORED_KEYS)

    def _retired_path(self, target: Json) -> str:
        """Return where the encryption file is saved before a key is dropped from it."""
        return self.host.state.path(
            "retired", f"{self.options.run}-{os.path.basename(self.secret_path(target['new']))}"
        )

    def _require_kubespray_keeps_it(self) -> None:
        if self.desired.get("kubespray") and self.desired["goal"] in ("enabled", "rotate"):
            inventory, path = Inventory(**self.desired["kubespray"]), last(self._api.flags, FLAG, self._inside)
            refusal = file_refusal(inventory, path, self._present, gets_new_key=bool(self.note or self._due()))
            if refusal:
                raise Day2Error(refusal)

    def _due(self) -> list[str]:
        return due(self._present, self.desired["goal"], self.desired["resources"])

    def _provider(self) -> Json:
        """Make the new key's provider. Its secret is 32 letters and digits, which survive Kubespray's text filters."""
        writers = [rule.writer for rule in self._present.rules if rule.writer.is_local]
        kind = self.desired["algorithm"] or next((key.kind for key in writers), "secretbox")
        interim = interim_provider(self._present)
        kind = next(iter(interim)) if interim else kind
        text = "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(32))
        secret = (
            interim[kind]["keys"][0]["secret"]
            if interim and kind in interim
            else base64.b64encode(text.encode()).decode()
        )
        return {kind: {"keys": [{"name": self._new_name(), "secret": secret}]}}

    def _new_name(self) -> str:
        name = f"day2-{utc_now():%Y%m%d%H%M%S}"
        writers = [rule.writer.name for rule in self._present.rules if rule.writer.is_local]
        if not (interim_provider(self._present) or self.desired["is_kubespray"] or KUBESPRAYS in writers):
            return name
        is_taken = any(key.name == KUBESPRAYS for key in self._present.keys)
        return f"{name}{_INTERIM}" if is_taken else KUBESPRAYS

    def _rotates_twice(self) -> bool:
        """Say whether the rotation that is due, or under way, leads to an interim key that a second one replaces."""
        if self.desired["goal"] == "disabled":
            return False
        return _INTERIM in (self.note["new"] if self.note else self._new_name())


def interim_provider(present: Encryption) -> Json | None:
    """Return the provider of the interim key, if one writes at present."""
    found = (rule.providers[rule.writer] for rule in present.rules if rule.writer.name.endswith(_INTERIM))
    return next(found, None)
