"""Bring back the encryption and service-account keys that an archive's data needs, if they have been replaced."""

from __future__ import annotations

import base64
from typing import Iterable

from ...config.components import APISERVER
from ...config.encryption import FLAG, Encryption, Key
from ...config.flag_rules import how_to_override
from ...engine.change import Change
from ...errors import Day2Error, FormatError
from ...node import token_keys
from ...node.encryption import RESTORED_KEYS
from ...node.files import Write, write_to
from ...node.host import Host
from ...pki.keys import pins_in
from ...records import Json

KEEP, VOID = "keep", "void"
_REWRITTEN = "Once the cluster serves, the archive's data is stored anew under today's encryption settings."


def needed(host: Host, archived: Json, old_tokens: str, is_overridden: bool = False) -> list[Change]:
    """Return the changes that let this host read the archive's data and accept its tokens.

    Today's keys go on encrypting and signing. `archived` is empty if the archive has no record of its keys.
    """
    api = host.components.get(APISERVER)
    if api and api.path(FLAG) and not archived and not is_overridden:
        raise Day2Error(
            "the archive has no encryption file, so nothing shows that today's keys can read its Secrets. Use one from"
            f" a control-plane host, or make sure that {api.path(FLAG)} has the keys of that time."
            f" {how_to_override(FLAG)}"
        )
    if not api:
        return []
    if not archived:
        return [Change("encryption", "keys", _REWRITTEN, [_rewrite_due(host, [])])] if api.path(FLAG) else []
    data = base64.b64decode(archived["encryption"]) if "encryption" in archived else None
    found = _for_data(host, data), _for_tokens(host, archived["signer"].encode(), old_tokens)
    return [each for each in found if each]


def _for_data(host: Host, archived: bytes | None) -> Change | None:
    path = host.components[APISERVER].path(FLAG)
    try:
        present = host.read(path) if path else None
        old, ours = Encryption(archived), Encryption(present)
    except FormatError as error:
        raise Day2Error(f"{path}, or the archive's encryption file, cannot be read: {error}. Repair it") from None
    lacking = ours.lacking_of(old)
    if not lacking:
        return None if ours == old or not path else Change("encryption", "keys", _REWRITTEN, [_rewrite_due(host, [])])
    named = ", ".join(map(str, lacking))
    if not path:
        raise Day2Error(
            f"the archive's data needs {named}, and the API server has no --{FLAG}. Take the file from the archive, and"
            " give the manifest that flag"
        )
    # With the wrong key of the right name, aescbc now and then returns rubbish instead of an error.
    names = {key.prefix for key in ours.keys}
    if present and any(key.kind == "kms" or (key.kind == "aescbc" and key.prefix in names) for key in lacking):
        raise Day2Error(
            f"the archive's data needs {named}, which cannot be added to {path}. Put the archive's file there, on every"
            " control-plane host"
        )
    reason = f"The archive's data has {named}, so {path} gets that back as a reader. {_REWRITTEN}"
    writes = (
        [write_to(path, ours.also_reading(old)), _rewrite_due(host, lacking)] if present else [write_to(path, archived)]
    )
    return Change("encryption", "keys", reason, writes)


def _rewrite_due(host: Host, added: Iterable[Key]) -> Write:
    """Record that the restored data must be rewritten, and which keys to drop afterwards.

    Keys that an earlier restore added are dropped too.
    """
    earlier = host.note(RESTORED_KEYS).get("added", [])
    ids = sorted({*earlier, *(key.id for key in added if key.is_local)})
    return host.state.write({"added": ids}, RESTORED_KEYS)


def _for_tokens(host: Host, signer: bytes, old_tokens: str) -> Change | None:
    if pins_in(signer) <= token_keys.accepted(host):
        return None
    if old_tokens == VOID:
        reason = "The archive's Secrets of the type service-account-token hold void tokens. Make them anew."
        return Change("tokens", "keys", reason, [])
    if old_tokens != KEEP:
        raise Day2Error(
            "the service-account key has been replaced since the backup, so the tokens in the archive's Secrets would"
            f" be refused. Set day2_restore_old_tokens to {KEEP} to accept the old key again, or to {VOID} if it has"
            " leaked"
        )
    path = next(iter(token_keys.verifying_files(host)), "")
    if not path:
        raise Day2Error(
            "an external signer has the service-account keys, so the archive's key cannot be added here. Give it to"
            f" that signer if it lacks it, and set day2_restore_old_tokens to {VOID}"
        )
    reason = f"{path} accepts the archive's service-account key again, until the next day2.kubeadm.rotate_sa_key."
    return Change("tokens", "keys", reason, [write_to(path, (host.read(path) or b"").rstrip() + b"\n" + signer)])
