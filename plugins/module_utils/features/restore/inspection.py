"""Look into an archive before it is restored: compare it with the cluster, and read it through a real API server."""

from __future__ import annotations

import heapq
import itertools
import logging
import os
import re
import shutil
from typing import Iterable, Iterator, Tuple

from ... import progress
from ...clients import http
from ...clients.kube import METADATA
from ...cluster import archive_copy, contents, resources
from ...cluster.archive_copy import Copy
from ...config.archive import BACK, CHANGED, LENT_ETCD, LENT_ETCDUTL, LOST
from ...config.components import ETCD
from ...errors import Day2Error, describe
from ...node import etcdutl
from ...node.programs import program_of
from ...node.room import require_room
from ...records import Json, record
from .options import Options

log = logging.getLogger(__name__)

# Each key of an etcd with the revision of its last change, in etcd's order.
Revisions = Iterable[Tuple[str, int]]
# Kubernetes rewrites these all the time, so they are not worth reporting.
_EPHEMERAL = ("leases", "masterleases", "events", "peerserverleases", "ranges")
_NAMES_SHOWN = 3


def inspect(options: Options) -> Json:
    """Report the `differences` if the cluster serves, and in a drill what was `read`, `unverified` and `unreadable`.

    Whatever keeps the copy from opening is only reported, as `unopened`: it must not hold up a restore.
    """
    host = options.host
    result: Json = {"changed": False}
    live, root = options.access.etcd() if options.compares else None, contents.root(host) + "/"
    try:
        with archive_copy.opened(host, options.source) as copy:
            if live:
                progress.waiting_for("the archive's keys to be compared with the cluster's")
                result["differences"] = differences(root, copy.etcd.revisions(root), live.revisions(root))
            if options.check_mode:
                _read_all(copy, result)
    except (Day2Error, OSError) as error:
        log.debug("the archive was not opened: %s", describe(error))
        result.update(unopened=describe(error).rstrip(". "), is_rejected=isinstance(error, archive_copy.Rejected))
    return result


def require_room_for_copy(options: Options) -> Json:
    """Check the disks before the snapshot is sent. The copy needs twice its size while etcdutl runs."""
    source = record(archive_copy.Source, options.source)
    require_room(options.host, [(source.folder, source.size), (options.host.state.folder, 2 * source.size)])
    return {"changed": False}


def lend_programs(options: Options) -> Json:
    """Copy this member's etcd and etcdutl to where the controller can fetch them, for a host that has neither."""
    member = options.host.components.get(ETCD)
    if not member:
        raise Day2Error(f"{options.host.name} has no etcd")
    with program_of(member) as (server, _), etcdutl.found_for(member) as tool:
        for path, name in ((server, LENT_ETCD), (tool, LENT_ETCDUTL)):
            os.chmod(shutil.copyfile(path, f"{options.folder}/{name}"), 0o644)
    return {"changed": False}


def differences(root: str, archived: Revisions, live: Revisions) -> Json:
    """Count the objects that would come back, be lost or change, by namespace and resource, and name the first few."""
    found: Json = {BACK: {}, LOST: {}, CHANGED: {}}
    for key, effect in _effects(archived, live):
        resource, namespace, name = contents.object_at(key[len(root) :])
        if resource not in _EPHEMERAL:
            entry = found[effect].setdefault(namespace, {}).setdefault(resource, {"count": 0, "names": []})
            entry["count"] += 1
            entry["names"] = [*entry["names"], name][:_NAMES_SHOWN]
    return found


def _effects(archived: Revisions, live: Revisions) -> Iterator[tuple[str, str]]:
    """Yield each key that differs, with what a restore would do to it. Neither list is held in memory."""
    sides = ((key, BACK, revision) for key, revision in archived), ((key, LOST, revision) for key, revision in live)
    for key, group in itertools.groupby(heapq.merge(*sides), key=lambda each: each[0]):
        (_, effect, revision), *other = group
        if not other:
            yield key, effect
        elif other[0][2] != revision:
            yield key, CHANGED


def _read_all(copy: Copy, result: Json) -> None:
    """List every resource. The server decrypts and decodes each object, even if only its metadata is asked for.

    What is unreadable is in `result` even if the server is lost later.
    """
    read: dict[str, int] = {}
    unverified, unreadable = {}, result.setdefault("unreadable", {})
    for resource in resources.stored(copy.api):
        name = str(resource)
        progress.waiting_for(f"the archive's {name} to be read")
        try:
            read[name] = sum(1 for _ in copy.api.pages(resource.path(), METADATA, size=25))
        except http.Unreachable:
            raise
        except Day2Error as error:
            if any(key.kind == "kms" for key in copy.encryption.keys_for(name)):
                unverified[name] = "a KMS"
            elif "conversion webhook" in str(error):
                unverified[name] = "a conversion webhook"
            else:
                unreadable[name] = re.sub(r"^.*? answers HTTP \d+: ", "", str(error))
    encrypted = [name for name in read if any(key.prefix for key in copy.encryption.keys_for(name))]
    result.update(read=read, encrypted=encrypted, unverified=unverified)
