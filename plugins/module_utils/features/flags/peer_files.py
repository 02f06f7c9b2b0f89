"""Copy the files that a control-plane pod lacks from another control-plane host. They travel encrypted."""

from __future__ import annotations

import hmac
import logging
import os
from dataclasses import dataclass, field
from typing import Mapping, Sequence

from ...engine import staging
from ...engine.change import Change
from ...engine.host_options import HostOptions
from ...errors import Day2Error
from ...node import files, keyring
from ...node.files import Write
from ...node.named_files import is_absent, manifest_of, reached_from
from ...pki.envelope import seal
from ...records import Json

log = logging.getLogger(__name__)

STEP = "peer_files"
TOPIC = "files"


@dataclass(frozen=True)
class Options(HostOptions):
    # key: the host that lacks files gives its public key. offer: each peer offers its copies. stage: the first host
    # stages them.
    step: str = ""
    # By component: the missing files' paths in the pod.
    missing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # For offer: the public key to encrypt the files for.
    public_key: str = ""
    # For stage, by peer: the result of its offer.
    offers: Mapping[str, Json] = field(default_factory=dict)


def run(options: Options) -> Json:
    return {"key": _public_key, "offer": _offer, "stage": _stage}[options.step](options)


def _public_key(options: Options) -> Json:
    return {"changed": False, "public_key": "" if options.check_mode else keyring.public_key(options.host.state)}


def _offer(options: Options) -> Json:
    """Offer the missing files that this host's own flags refer to, and the files that those name in turn."""
    host = options.host
    offer: Json = {}
    for component, paths in options.missing.items():
        manifest = manifest_of(host, component)
        if not manifest:
            continue
        for inside, path in reached_from(host, manifest, paths).items():
            data = host.read(path) if os.path.isfile(path) else None
            if data is not None:
                offer.setdefault(component, {})[inside] = {
                    "digest": hmac.new(options.challenge.encode(), data, "sha256").hexdigest() if data else "",
                    "mode": files.mode_of(path),
                    "sealed": seal(data, options.public_key) if options.public_key else "",
                }
    return {"changed": False, "offer": offer}


def _stage(options: Options) -> Json:
    host = options.host
    batch = staging.load(host.state, options.stage_name)
    changes, warnings = {}, []
    for component, paths in options.missing.items():
        manifest = manifest_of(host, component)
        if not manifest:
            continue
        offers = {peer: offer.get(component, {}) for peer, offer in options.offers.items()}
        offered = [path for offer in offers.values() for path in offer]
        for inside, path in reached_from(host, manifest, [*paths, *offered]).items():
            copies = {peer: offer[inside] for peer, offer in offers.items() if inside in offer}
            if not is_absent(host, path) or not (copies or inside in paths):
                continue
            peer, error = _source(options, path, copies)
            log.debug("%s is missing; offered by %s; taken from %s", path, list(copies), peer or "none")
            # A component that runs without the file is no reason to fail.
            if error and not host.components[component].process():
                raise Day2Error(f"{error}, then run again. Nothing was changed.")
            if error:
                warnings.append(f"{error}.")
            if peer:
                data = b"" if options.check_mode else keyring.open_envelope(host.state, copies[peer]["sealed"])
                write = Write(path, data, copies[peer]["mode"], force_mode=True)
                changes[path] = Change(path, TOPIC, f"missing, so copied from {peer}", [write])
    if changes and not options.check_mode:
        staging.save(host.state, options.stage_name, {**batch, **changes}.values())
    return {
        "changed": bool(changes),
        "warnings": warnings,
        "staged": list(changes),
        "paths": list(changes),
        "reasons": {path: change.reason for path, change in changes.items()},
    }


def _source(options: Options, path: str, copies: Mapping[str, Json]) -> tuple[str, str]:
    """Return the peer whose copy to take, or else an error. Both are "" if the file is empty wherever it exists."""
    nonempty = {peer: copy["digest"] for peer, copy in copies.items() if copy["digest"]}
    missing = f"{path}, which the control plane's flags lead to, is missing on {options.host.name}"
    if len(set(nonempty.values())) > 1:
        return "", f"{missing}, and {', '.join(nonempty)} have different copies of it. Copy the right one to this host"
    if not nonempty and not options.host.exists(path):
        return (
            "",
            f"{missing}, and no other control-plane host that answers has it. Put it in day2_files, or restore it",
        )
    return next(iter(nonempty), ""), ""
