"""The steps of a key's rotation that run on a host."""

from __future__ import annotations

import contextlib
import hmac
import logging
import os
from typing import Callable, Iterator

from ... import progress
from ...config.components import APISERVER
from ...engine import staging
from ...engine.change import Change
from ...errors import Day2Error, FormatError
from ...node import files, keyring, marker, staleness
from ...node.files import Write
from ...node.journal import Journal
from ...pki.envelope import seal
from ...pki.rotation import NONE, stage_of
from ...records import Json
from . import claim, holders, leftovers
from .encryption import EncryptionKeys
from .kind import KeyRotation, Kind, Options
from .names import NOTES, RESTORED
from .rewrite import rewrite
from .tokens import TokenKeys

log = logging.getLogger(__name__)

STEP = "key_rotation"
_KINDS = {kind.name: kind for kind in (EncryptionKeys, TokenKeys)}


def run(options: Options) -> Json:
    host = options.host
    if options.step == "node":
        return {"changed": False, "node_name": host.node_name, **holders.on_this_node(host)}
    try:
        marker.require_none(host.state)
        if APISERVER not in host.components:
            raise Day2Error("it runs no API server. Take it out of kube_control_plane")
        if host.components[APISERVER].problem:
            raise Day2Error(host.components[APISERVER].problem)
        claim.require_not_displaced(options)
        return _STEPS[options.step](_KINDS[options.kind](options))
    except Day2Error as error:
        cause = f"a file of its keys cannot be read: {error}. Repair it" if isinstance(error, FormatError) else error
        raise Day2Error(f"On {host.name}, {str(cause).rstrip('. ')}. No key was dropped.", **error.result) from None


def observe(kind: Kind) -> Json:
    """Report where this host stands. A run that may have work here claims it first, so that the report stays true."""
    host, options = kind.host, kind.options
    if not options.check_mode and _needs_claim(kind):
        # This waits for a turn that is under way.
        with _locked(kind) as kind:
            if _needs_claim(kind):
                claim.take(options)
    found = kind.observe()
    stale = [name for name in staleness.pending_restarts(host) if name in kind.users]
    try:
        found["api_nodes"] = [node["metadata"]["name"] for node in options.access.control_plane_nodes()]
    except Day2Error as error:
        found["api_nodes_unknown"] = str(error)
    fingerprint = hmac.new(options.challenge.encode(), repr(found.pop("meaning")).encode(), "sha256").hexdigest()
    return {
        **found,
        "changed": False,
        "node_name": host.node_name,
        "fingerprint": fingerprint,
        "public_key": "" if options.check_mode or not (kind.note or found["due"]) else keyring.public_key(host.state),
        "rotation": kind.note,
        "has_new": bool(kind.new_secret()),
        "ended": kind.record.get("ended"),
        "unfinished": [
            *(f"{name} needs a restart" for name in stale),
            *(["a turn was cut short"] if Journal.unfinished(host.state) else []),
        ],
    }


def create(kind: Kind) -> Json:
    """Make the new key, unless a rotation has one already. The key leaves only encrypted, once for each receiver."""
    if kind.note:
        target, secret = kind.note, kind.new_secret() or b""
    else:
        begun, secret = kind.begin()
        target = {**begun, "signer": "old", "only": False}
        kind.host.state.put(Write(kind.secret_path(target["new"]), secret))
    sealed = {name: seal(secret, public_key) for name, public_key in kind.options.receivers.items()}
    return {"changed": False, "target": target, "sealed": sealed}


def move(kind: Kind) -> Json:
    """Stage the files of the `target` stage. The rotation's note is installed, and undone, together with them."""
    with _locked(kind) as current:
        return _stage(current)


def _stage(kind: Kind) -> Json:
    host, options, target = kind.host, kind.options, kind.options.target
    if options.sealed and not host.exists(kind.secret_path(target["new"])):
        host.state.put(Write(kind.secret_path(target["new"]), keyring.open_envelope(host.state, options.sealed)))
    writes, flags = kind.writes(target)
    stage = RESTORED if target.get(RESTORED) else stage_of(target)
    if stage != RESTORED:
        writes.append(host.state.write({**kind.view.note(NOTES), kind.name: target}, NOTES))
    writes = [write for write in writes if kind.view.read(write.path) != write.content]
    if writes and not claim.is_ours(options):
        # This host seemed to need nothing when the run observed it.
        if stage_of(kind.note) not in (NONE, stage):
            raise Day2Error(f"another run has gone on to the stage {stage_of(kind.note)}. Let that run end")
        claim.take(options)
    log.debug("the stage %s of the %s key writes %s", stage, kind.name, [write.path for write in writes])
    why = "the archive's key goes" if stage == RESTORED else f"the stage {stage}"
    reasons = {f"the {kind.name} key": why} if writes else {}
    staging.save(
        host.state, options.stage_name, [Change(name, KeyRotation.name, why, writes) for name, why in reasons.items()]
    )
    return {"changed": bool(writes), "staged": list(reasons), "reasons": reasons, "apiserver_args": flags}


def finalize(kind: Kind) -> Json:
    """Prove the stage. If the rotation has ended, delete its note and the keys that were kept for it."""
    host, result = kind.host, kind.finalize()
    if not kind.note or not kind.note["only"]:
        return {"changed": False, **result}
    with host.state.locked(600):
        kind.remember(ended=stage_of(kind.note))
        kept = (
            path
            for path in host.listing(host.state.path("rotation"))
            if os.path.basename(path).startswith(f"{kind.name}-")
        )
        files.place_all(Write(path, None) for path in kept)
        # The note goes last. Without it, no later run would remove a key that is left.
        notes = {name: note for name, note in host.state.load(NOTES).items() if name != kind.name}
        host.state.save(notes or None, NOTES)
    return {**result, "changed": True}


def _needs_claim(kind: Kind) -> bool:
    return kind.has_work() or claim.has_staged_keys(kind.host.state)


@contextlib.contextmanager
def _locked(kind: Kind) -> Iterator[Kind]:
    """Hold the host's lock, and read its keys anew."""
    progress.waiting_for("this host's lock")
    with kind.host.state.locked(4 * kind.options.seconds("timeout")):
        claim.require_not_displaced(kind.options)
        kind.host.observe()
        yield type(kind)(kind.options)


_STEPS: dict[str, Callable[[Kind], Json]] = {
    **{step.__name__: step for step in (observe, create, move, finalize, rewrite)},
    **{step.__name__: step for step in (leftovers.plan_defrag, leftovers.end_defrag)},
    "workloads": holders.restart_workloads,
}
