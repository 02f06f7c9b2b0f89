"""The steps of a backup. One host assembles the archive, and the others send it their files, encrypted."""

from __future__ import annotations

import contextlib
import json
import logging
import os
from dataclasses import dataclass, field, replace
from typing import Mapping, Sequence

from ...cluster import contents
from ...config import archive
from ...config.components import APISERVER, ETCD, ETCDS
from ...engine.locking import exclusively
from ...engine.rollout_options import RolloutOptions
from ...errors import Day2Error, describe
from ...node import age, archive_folder, etcd_tools, files, keyring, marker
from ...node.host import Host
from ...node.identity import cluster_identity
from ...pki.envelope import seal
from ...records import Json
from . import arrivals
from .assemble import Assembly, main_source
from .parts import part_of

log = logging.getLogger(__name__)

STEP = "backup"


@dataclass(frozen=True)
class Options(RolloutOptions):
    # offer, seal, assemble or arrived.
    step: str = ""
    # For seal: the assembling host's public key.
    public_key: str = ""
    # For assemble, by host: its part, encrypted for this host, or None if it has sent none.
    parts: Mapping[str, str | None] = field(default_factory=dict)
    # The age public keys to encrypt the archive for.
    recipients: Sequence[str] = ()
    # Where to write the archive.
    folder: str = ""
    # For the timer: how many archives to keep in the folder.
    keep: int = 0
    # For the index. By default, the name that this host's files have.
    cluster_name: str = ""
    # For arrived: the archive's file name.
    archive_name: str = ""


def run(options: Options) -> Json:
    return {"offer": offer, "seal": seal_part, "assemble": assemble, "arrived": note_arrival}[options.step](options)


def offer(options: Options) -> Json:
    """Return this host's public key if it can assemble the archive, or else the reason why it cannot."""
    try:
        main_source(options.access, bool(options.api_servers))
    except Day2Error as error:
        log.debug("this host cannot assemble the archive: %s", error)
        return {"changed": False, "error": str(error)}
    return {"changed": False, "public_key": "" if options.check_mode else keyring.public_key(options.host.state)}


def seal_part(options: Options) -> Json:
    part = part_of(options.host)
    if options.check_mode:
        return {"changed": False, "sealed": ""}
    sealed = seal(json.dumps(part).encode(), options.public_key)
    return {"changed": False, "sealed": sealed, "warnings": _keep_restore_programs(options.host)}


def assemble(options: Options, is_local: bool = False) -> Json:
    """Write the archive.

    The cluster's lock keeps any turn from changing a key between the reading of its file and the snapshot.
    """
    host, sealed = options.host, {name: part for name, part in options.parts.items() if part}
    absent = [name for name, part in options.parts.items() if part is None]
    with contextlib.ExitStack() as held:
        if not options.check_mode:
            age.on_host()
            held.enter_context(exclusively(options, options.access))
        marker.require_none(host.state)
        others = {name: json.loads(keyring.open_envelope(host.state, part)) for name, part in sealed.items()}
        assembly = Assembly(options.access, {host.name: part_of(host), **others}, absent, is_local)
        assembly.index["cluster_name"] = options.cluster_name or cluster_identity(host).get("cluster_name", "")
        result = {"changed": True, "name": assembly.name, "gaps": assembly.gaps, "key_error": assembly.key_error}
        log.debug("the archive %s lacks: %s", assembly.name, assembly.gaps or "nothing")
        if options.check_mode:
            return {**result, "lacks": []}
        try:
            path = assembly.write(options.folder, options.recipients, 0o600 if is_local else 0o644)
        except Day2Error as error:
            raise Day2Error(f"No archive was made: {error}. Correct that, then run again.") from None
        contents.remember_uid(host.state, assembly.index["cluster"])
    warnings = _keep_restore_programs(host)
    return {**result, "size": os.path.getsize(path), "lacks": assembly.index["lacks"], "warnings": warnings}


def note_arrival(options: Options) -> Json:
    arrivals.note(options.host.state, options.archive_name)
    return {"changed": False}


def into_own_folder(options: Options) -> Json:
    """Write an archive with this host's files alone, and prune the older ones. The timer calls this."""
    os.makedirs(options.folder, 0o700, exist_ok=True)
    is_alone = not options.api_servers and {ETCD, APISERVER} <= set(options.host.components)
    result = assemble(replace(options, parts={} if is_alone else {"the other hosts": None}), is_local=True)
    path = os.path.join(options.folder, result["name"])
    files.make_durable(path)
    archive_folder.prune(options.folder, result["name"], options.keep)
    if result["key_error"]:
        raise Day2Error(archive.unreadable_text(path, options.host.name, result["key_error"]))
    return result


def _keep_restore_programs(host: Host) -> list[str]:
    """Keep a copy of etcdutl on the host for a restore.

    A failure only returns a warning: the backup is still useful.
    """
    try:
        for name in ETCDS:
            if name in host.components:
                etcd_tools.keep_copy(host.components[name])
    except (Day2Error, OSError) as error:
        log.debug("no copy of etcdutl was kept: %s", describe(error))
        return [f"{host.name} has no current copy of etcdutl for a restore: {describe(error)}. Run the drill."]
    return []
