"""A verified snapshot of etcd."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import shutil
from typing import Iterable, Iterator

from ..clients.etcd import Refused
from ..clients.http import Unreachable
from ..config.durations import utc_now
from ..errors import Day2Error
from ..node.host import Host
from .access import Access
from .health import own_member

KEEP_SNAPSHOTS = 3
_OUR_NAME = re.compile(r"[0-9]{8}T[0-9]{6}\.[0-9]{6}Z\.db")
_BOLT_MAGIC = bytes.fromhex("edda0ced")
# Never fill the disk that etcd may share.
_HEADROOM = 200 * 1024 * 1024


def default_path(host: Host, name: str) -> str:
    return host.state.path("snapshots", name, f"{utc_now():%Y%m%dT%H%M%S.%fZ}.db")


def take(access: Access, name: str, path: str) -> None:
    """From the local member if it is healthy, else from any that is."""
    host, etcd = access.host, access.etcd(name)
    if not etcd:
        raise Day2Error(
            f"No snapshot of {name}: {host.name} runs no member or API server with valid certificates for it"
        )
    members = etcd.survey()
    own = own_member(members, host.components[name]) if name in host.components else None
    healthy = sorted(
        (each for each in members if not each.trouble and not each.learner), key=lambda each: each is not own
    )
    if not healthy:
        raise Day2Error(f"No snapshot of {name}: no member is healthy ({members[0].trouble})")
    size = int(etcd.status(healthy[0]).get("dbSize", 0))
    try:
        _save(host, path, size, etcd.snapshot(etcd.doors(healthy[0])[0]))
    except (Refused, Unreachable) as error:
        raise Day2Error(f"No snapshot of {name}: {error}") from None


def before_change(access: Access, name: str) -> str:
    """A member that cannot start may still be repaired: then its database file is saved."""
    host, path = access.host, default_path(access.host, name)
    member = host.components[name]
    try:
        take(access, name, path)
    except Day2Error:
        database = f"{member.path('data-dir')}/member/snap/db"
        if member.process() or not os.path.exists(database):
            raise
        _save(host, path, os.path.getsize(database), _with_digest(database))
    return path


def verify(path: str) -> tuple[str, str]:
    """A snapshot is a bolt database, followed by its own SHA-256. Returns that, and the whole file's."""
    digest, left = hashlib.sha256(), os.path.getsize(path) - 32
    with open(path, "rb") as file:
        is_database = file.read(20)[16:] in (_BOLT_MAGIC, _BOLT_MAGIC[::-1])
        file.seek(0)
        while left > 0:
            digest.update(file.read(min(left, 1 << 20)))
            left -= 1 << 20
        if not is_database or file.read() != digest.digest():
            raise Day2Error(f"{path} is not a whole etcd snapshot: its checksum does not match. Take it again")
    whole = digest.copy()
    whole.update(digest.digest())
    return digest.hexdigest(), whole.hexdigest()


def _save(host: Host, path: str, size: int, chunks: Iterable[bytes]) -> None:
    folder = os.path.dirname(os.path.abspath(path))
    ours = folder.startswith(host.state.folder + "/")
    if ours:
        host.state.make(folder)
    os.makedirs(folder, 0o700, exist_ok=True)
    if shutil.disk_usage(folder).free < size + _HEADROOM:
        raise Day2Error(f"No snapshot: {folder} needs {(size + _HEADROOM) >> 20} MiB free. Make room")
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
    with open(path, "rb") as file:
        for chunk in iter(lambda: file.read(1 << 20), b""):
            digest.update(chunk)
            yield chunk
    yield digest.digest()
