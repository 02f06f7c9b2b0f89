"""The steps of a key's rotation that run on a host."""

from __future__ import annotations

import contextlib
import hmac
import os
from typing import Callable

from ...config.components import APISERVER
from ...engine import staging
from ...engine.change import Change
from ...errors import Day2Error, FormatError
from ...node import files, keyring, marker, staleness
from ...node.files import Write
from ...node.journal import Journal
from ...pki.envelope import seal
from ...pki.rotation import stage_of
from ...records import Json
from . import holders
from .encryption import EncryptionKeys
from .kind import KeyRotation, Kind, Options
from .names import NOTES
from .rewrite import rewrite
from .tokens import TokenKeys

_KINDS = {kind.name: kind for kind in (EncryptionKeys, TokenKeys)}


def run(options: Options) -> Json:
    host = options.host
    if options.step == "node":
        return {"changed": False, "node_name": host.node_name, "tokens": holders.on_this_node(host)}
    try:
        marker.require_none(host.state)
        if APISERVER not in host.components:
            raise Day2Error("it runs no API server. Take it out of kube_control_plane")
        if host.components[APISERVER].problem:
            raise Day2Error(host.components[APISERVER].problem)
        return _STEPS[options.step](_KINDS[options.kind](options))
    except Day2Error as error:
        cause = f"a file of its keys cannot be read: {error}. Repair it" if isinstance(error, FormatError) else error
        raise Day2Error(f"On {host.name}, {str(cause).rstrip('. ')}. No key was dropped.", **error.result) from None


def look(kind: Kind) -> Json:
    host, options, found = kind.host, kind.options, kind.look()
    stale = [name for name in staleness.pending_restarts(host) if name in kind.users]
    with contextlib.suppress(Day2Error):
        found["api_nodes"] = [node["metadata"]["name"] for node in options.access.control_plane_nodes()]
    fingerprint = hmac.new(options.challenge.encode(), repr(found.pop("meaning")).encode(), "sha256").hexdigest()
    return {
        **found,
        "changed": False,
        "node_name": host.node_name,
        "fingerprint": fingerprint,
        "address": "" if options.check_mode or not (kind.note or found["due"]) else keyring.address(host.state),
        "rotation": kind.note,
        "has_new": bool(kind.note and host.exists(kind.secret_path(kind.note["new"]))),
        "ended": kind.record.get("ended"),
        "unfinished": [
            *(f"{name} needs a restart" for name in stale),
            *(["a turn was cut short"] if Journal.unfinished(host.state) else []),
        ],
    }


def create(kind: Kind) -> Json:
    """The key leaves only encrypted, once for each receiver."""
    if kind.note:
        target, secret = kind.note, kind.host.read(kind.secret_path(kind.note["new"])) or b""
    else:
        begun, secret = kind.begin()
        target = {**begun, "signer": "old", "only": False}
        kind.host.state.put(Write(kind.secret_path(target["new"]), secret))
    sealed = {name: seal(secret, address) for name, address in kind.options.receivers.items()}
    return {"changed": False, "target": target, "sealed": sealed}


def move(kind: Kind) -> Json:
    """It only stages. The note is installed in the same turn as the files, and undone with them."""
    host, options, target = kind.host, kind.options, kind.options.target
    if options.sealed and not host.exists(kind.secret_path(target["new"])):
        host.state.put(Write(kind.secret_path(target["new"]), keyring.open_envelope(host.state, options.sealed)))
    writes, flags = kind.writes(target)
    writes.append(host.state.write({**kind.view.note(NOTES), kind.name: target}, NOTES))
    writes = [write for write in writes if kind.view.read(write.path) != write.content]
    reasons = {f"the {kind.name} key": f"the stage {stage_of(target)}"} if writes else {}
    staging.save(
        host.state, options.stage_name, [Change(name, KeyRotation.name, why, writes) for name, why in reasons.items()]
    )
    return {"changed": bool(writes), "staged": list(reasons), "reasons": reasons, "apiserver_args": flags}


def settle(kind: Kind) -> Json:
    """A rotation that has ended is forgotten, with the keys that were kept for it."""
    host, result = kind.host, kind.settle()
    if not kind.note or not kind.note["only"]:
        return {"changed": False, **result}
    with host.state.locked(600):
        kind.remember(ended=stage_of(kind.note))
        notes = {name: note for name, note in host.state.load(NOTES).items() if name != kind.name}
        host.state.save(notes or None, NOTES)
        kept = (
            path
            for path in host.listing(host.state.path("rotation"))
            if os.path.basename(path).startswith(f"{kind.name}-")
        )
        files.place_all(Write(path, None) for path in kept)
    return {**result, "changed": True}


_STEPS: dict[str, Callable[[Kind], Json]] = {
    **{step.__name__: step for step in (look, create, move, settle)},
    "rewrite": lambda kind: rewrite(kind.options, kind.note),
    "workloads": holders.restart_workloads,
}
