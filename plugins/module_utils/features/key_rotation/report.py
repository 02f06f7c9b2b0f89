"""Describe a host's encryption and service-account keys, for the playbook check."""

from __future__ import annotations

import os
from datetime import datetime, timezone

from ...config.components import APISERVER
from ...config.durations import iso
from ...config.encryption import FLAG, Key
from ...errors import Day2Error, FormatError
from ...node import token_keys
from ...node.encryption import RESTORED_KEYS, read_encryption
from ...node.host import Host
from ...pki.keys import pins_in
from ...pki.rotation import stage_of
from ...pki.tokens import key_id
from ...records import Json
from .names import ENCRYPTION, NOTES, PLAYBOOKS, RECORDS, RESTORED, TOKENS


def describe(host: Host) -> Json:
    """List the keys and the rotations under way. A key that we have not made is dated by its file."""
    api = host.components[APISERVER]
    try:
        encryption = read_encryption(host)
    except FormatError as error:
        return {"keys": [], "key_rotations": {ENCRYPTION: f"unknown, since {api.path(FLAG)} cannot be read ({error})"}}
    try:
        stages = {ENCRYPTION: f"{RESTORED}, so run {PLAYBOOKS[ENCRYPTION]}"} if host.note(RESTORED_KEYS) else {}
        stages.update({kind: stage_of(note) for kind, note in host.note(NOTES).items()})
        born = host.note(RECORDS).get(ENCRYPTION, {}).get("born", {})
    except Day2Error as error:
        stages, born = dict.fromkeys(PLAYBOOKS, f"unknown ({error})"), {}
    used_for: dict[Key, list[str]] = {key: [] for rule in encryption.rules for key in rule.providers if key.prefix}
    for rule in encryption.rules:
        if rule.writer.prefix:
            used_for[rule.writer] += rule.resources
    keys = [
        {
            "kind": ENCRYPTION,
            "name": key.label,
            "used_for": names,
            "since": born.get(key.digest) or _written(api.path(FLAG)),
        }
        for key, names in used_for.items()
    ]
    signing = pins_in(token_keys.signer_pem(host).encode())
    for pin in sorted(token_keys.accepted(host)):
        paths = token_keys.signing_files(host) if pin in signing else token_keys.verifying_files(host)
        uses = ["tokens"] if pin in signing else []
        keys.append({"kind": TOKENS, "name": key_id(pin), "used_for": uses, "since": _written(paths[0])})
    return {"keys": keys, "key_rotations": stages}


def _written(path: str) -> str:
    return iso(datetime.fromtimestamp(os.path.getmtime(path), timezone.utc))
