"""Take a snapshot of etcd, and verify it."""

from __future__ import annotations

import contextlib
import hashlib
import logging
import os
import re
from typing import Iterable, Iterator, NamedTuple

from .. import progress
from ..clients.etcd import Etcd, Member, Refused
from ..clients.http import Unreachable
from ..config.archive import SnapshotCheck
from ..config.durations import utc_now
from ..config.urls import endpoint
from ..errors import Day2Error
from ..node import files
from ..node.data_folder import require_room
from ..node.host import Host
from ..records import Json
from .access import Access
from .membership import own_member

log = logging.getLogger(__name__)

KEEP_SNAPSHOTS = 3
_OUR_NAME = re.compile(r"[0-9]{8}T[0-9]{6}\.[0-9]{6}Z\.db")


def default_path(host: Host, name: str) -> str:
    return host.state.path("snapshots", name, f"{utc_now():%Y%m%dT%H%M%S.%fZ}.db")


class Source(NamedTuple):
    etcd: Etcd
    member: Member
    members: list[Member]
    status: Json

    def pieces(self) -> Iterator[tuple[bytes, int]]:
        return self.etcd.snapshot(endpoint(self.member.client_urls[0]))


def source(access: Access, name: str) -> Source:
    """Choose the member to take a snapshot from: the local one if it is healthy, or else any that is."""
    host, etcd = access.host, access.etcd(name)
    if not etcd:
        raise Day2Error(
            f"No snapshot of {name}: {host.name} runs no member or API server with valid certificates for it"
        )
    members = etcd.survey_of_one_cluster()
    own = own_member(members, host.components[name]) if name in host.components else None
    healthy = sorted(
        (each for each in members if not each.error and not each.learner), key=lambda each: each is not own
    )
    if not healthy:
        raise Day2Error(f"No snapshot of {name}: no member is healthy ({members[0].error})")
    try:
        return Source(etcd, healthy[0], members, etcd.call(etcd.client_urls(healthy[0])[0], "maintenance/status", {}))
    except (Refused, Unreachable) as error:
        raise Day2Error(f"No snapshot of {name}: {error}") from None


def take(access: Access, name: str, path: str) -> None:
    found = source(access, name)
    progress.waiting_for(f"a snapshot of {name} from {found.member.label}")
    try:
        _save(access.host, path, int(found.status.get("dbSize", 0)), (piece for piece, _ in found.pieces()))
    except (Refused, Unreachable) as error:
        raise Day2Error(f"No snapshot of {name}: {error}") from None


def before_change(access: Access, name: str) -> str:
    """Save a snapshot, and return its path. If none can be had and the member is down, save its database file."""
    host, path = access.host, default_path(access.host, name)
    member = host.components[name]
    try:
        take(access, name, path)
    except Day2Error as error:
        database = f"{member.path('data-dir')}/member/snap/db"
        if member.process() or not os.path.exists(database):
            raise
        log.debug("saving %s instead of a snapshot: %s", database, error)
        _save(host, path, os.path.getsize(database), _with_digest(database))
    return path


def verify(path: str) -> tuple[str, str]:
    """Check a snapshot's checksum. Return the database's SHA-256, and the whole file's."""
    check = SnapshotCheck()
    for chunk in files.chunks_of(path):
        check.add(chunk)
    return check.digests(path)


def _save(host: Host, path: str, size: int, chunks: Iterable[bytes]) -> None:
    folder = os.path.dirname(os.path.abspath(path))
    ours = folder.startswith(host.state.folder + "/")
    if ours:
        host.state.make(folder)
    os.makedirs(folder, 0o700, exist_ok=True)
    try:
        require_room(folder, size)
    except Day2Error as error:
        raise Day2Error(f"No snapshot: {error}") from None
    scratch = os.path.join(folder, ".day2-snapshot")
    try:
        with open(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o600), "wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        verify(scratch)
        os.replace(scratch, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(scratch)
    if ours and _OUR_NAME.fullmatch(os.path.basename(path)):
        # The new one stays even if a wrong clock has named it the oldest.
        older = sorted(name for name in os.listdir(folder) if _OUR_NAME.fullmatch(name) and not path.endswith(name))
        for name in older[: 1 - KEEP_SNAPSHOTS]:
            os.unlink(os.path.join(folder, name))


def _with_digest(path: str) -> Iterator[bytes]:
    digest = hashlib.sha256()
    for chunk in files.chunks_of(path):
        digest.update(chunk)
        yield chunk
    yield digest.digest()
