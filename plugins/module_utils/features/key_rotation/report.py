"""Describe a host's encryption and service-account keys, for the playbook check."""

from __future__ import annotations

import os
from datetime import datetime, timezone

from ...config.components import APISERVER
from ...config.durations import iso
from ...config.encryption import FLAG, Key
from ...config.findings import DECRYPT, DRIFT, ENCRYPT, ENCRYPTION_TOPIC, UNHEALTHY, Finding, finding
from ...errors import Day2Error, FormatError
from ...node import token_keys
from ...node.encryption import RESTORED_KEYS, encryption_of, read_encryption
from ...node.host import Host
from ...pki.keys import pins_in
from ...pki.rotation import stage_of
from ...pki.tokens import key_id
from ...records import Json
from .encryption import due, in_plain_text, interim_provider
from .leftovers import DEFRAG_DUE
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


def unfinished_encryption(host: Host) -> list[Finding]:
    """Return a finding if a run of the playbook encryption has begun here, and has not ended."""
    try:
        view = host.as_it_will_be()
        # A file that cannot be parsed has a finding of its own.
        note, present = view.note(NOTES).get(ENCRYPTION), encryption_of(view)
        has_leftovers = view.note(RESTORED_KEYS) or view.note(RECORDS).get(ENCRYPTION, {}).get(DEFRAG_DUE)
    except Day2Error as error:
        message = f"It is unknown whether a run of {PLAYBOOKS[ENCRYPTION]} was cut short: {str(error).rstrip('.')}."
        return [finding(UNHEALTHY, host.name, f"{message} Repair that, then check again.")]
    if not (note or has_leftovers or interim_provider(present)):
        return []
    turns_off = note.get("turns_off") if note else not any(rule.writer.is_local for rule in present.rules)
    message = (
        f"A run of {PLAYBOOKS[ENCRYPTION]} is under way, or was cut short. Until it has ended, copy no encryption file,"
        f" and run no Kubespray and no `kubeadm upgrade`. {_advice(bool(turns_off))}"
    )
    return [finding(DRIFT, host.name, message, DECRYPT if turns_off else ENCRYPT)]


def encryption_drift(host: Host, goal: str, resources: list[str]) -> list[Finding]:
    """Return a finding if encryption is not as day2_encryption says. The goal rotate needs it to be on."""
    present, turns_off = read_encryption(host), goal == "disabled"
    if turns_off:
        names, state = due(present, goal, []), "on"
    else:
        names, state = in_plain_text(present, resources), "off"
    if not names:
        return []
    message = f"Encryption at rest is {state} for {', '.join(dict.fromkeys(names))}, and day2_encryption is {goal}."
    fix = DECRYPT if turns_off else ENCRYPT
    return [finding(DRIFT, host.name, f"{message} {_advice(turns_off)}", fix, ENCRYPTION_TOPIC)]


def _advice(turns_off: bool) -> str:
    return f"Run {PLAYBOOKS[ENCRYPTION]} with day2_encryption={'disabled' if turns_off else 'enabled'}."


def _written(path: str) -> str:
    return iso(datetime.fromtimestamp(os.path.getmtime(path), timezone.utc))
