"""A verified snapshot of etcd."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
from typing import Any, Iterable, Iterator

from ..config.durations import utc_now
from ..config.urls import endpoint
from ..errors import Day2Error
from ..node.host import Host
from .access import Access
from .gate import own_member

KEEP_SNAPSHOTS = 3
_BOLT_MAGIC = bytes.fromhex("edda0ced")
# Never fill the disk that etcd may share.
_HEADROOM = 200 * 1024 * 1024


def run(options: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    host = Host.from_options(options)
    path = options.get("path") or default_path(host, options["cluster"])
    if options.get("path") and os.path.exists(path) and not options.get("overwrite"):
        return {"changed": False, "path": path, "size_bytes": os.path.getsize(path), "sha256": verify(path)}
    if check_mode:
        return {"changed": True, "path": path, "size_bytes": None, "sha256": None}
    digest = take(Access(host), options["cluster"], path)
    return {"changed": True, "path": path, "size_bytes": os.path.getsize(path), "sha256": digest}


def default_path(host: Host, name: str) -> str:
    return host.state.path("snapshots", name, f"{utc_now():%Y%m%dT%H%M%S.%fZ}.db")


def take(access: Access, name: str, path: str) -> str:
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
    return _save(host, path, size, etcd.snapshot(endpoint(healthy[0].client_urls[0])))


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


def verify(path: str) -> str:
    """A snapshot is a bolt database, followed by its own SHA-256."""
    digest, left = hashlib.sha256(), os.path.getsize(path) - 32
    with open(path, "rb") as file:
        is_database = file.read(20)[16:] in (_BOLT_MAGIC, _BOLT_MAGIC[::-1])
        file.seek(0)
        while left > 0:
            digest.update(file.read(min(left, 1 << 20)))
            left -= 1 << 20
        if not is_database or file.read() != digest.digest():
            raise Day2Error(f"{path} is not a whole etcd snapshot: its checksum does not match. Take it again")
    return digest.hexdigest()


def _save(host: Host, path: str, size: int, chunks: Iterable[bytes]) -> str:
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
        digest = verify(scratch)
        os.replace(scratch, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(scratch)
    for old in sorted(os.listdir(folder))[:-KEEP_SNAPSHOTS] if ours else ():
        os.unlink(os.path.join(folder, old))
    return digest


def _with_digest(path: str) -> Iterator[bytes]:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        for chunk in iter(lambda: file.read(1 << 20), b""):
            digest.update(chunk)
            yield chunk
    yield digest.digest()
