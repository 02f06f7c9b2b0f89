"""Find and run etcdutl, which makes a member's data folder from a snapshot."""

from __future__ import annotations

import contextlib
import logging
import os
import shutil
from typing import Generator, Iterator, NamedTuple

from .. import progress
from ..config.archive import SnapshotCheck
from ..errors import Day2Error
from ..pki.envelope import opened_stream
from . import etcd_tools, files
from .component import Component
from .processes import PATH, output
from .programs import mounted_image
from .static_pod import StaticPod

log = logging.getLogger(__name__)

_AN_HOUR = 3600


class Membership(NamedTuple):
    """The new member's place in its new cluster, in the form of etcd's flags."""

    name: str
    peer_urls: str
    cluster: str
    token: str


@contextlib.contextmanager
def found_for(member: Component) -> Iterator[str]:
    """Yield the path of a program that can restore this member's snapshot."""
    with contextlib.closing(_folders(member)) as folders:
        programs = (shutil.which(name, path=folder) for folder in folders for name in etcd_tools.NAMES)
        program = next(filter(_can_bump, programs), None)
        if not program:
            raise Day2Error(
                f"neither {member.name}'s image nor this host has an etcdutl that can bump the revision (etcd 3.4.27 or"
                " 3.5.10, or later). Put one in /usr/local/bin"
            )
        yield program


def restore(program: str, sealed: str, key: bytes, into: str, member: Membership, bump: int = 0) -> None:
    """Decrypt the snapshot in the file `sealed`, verify it, and make the data folder `into` from it."""
    snapshot, check = f"{into}.snapshot", SnapshotCheck()
    arguments = [
        *("snapshot", "restore", snapshot, f"--data-dir={into}", f"--name={member.name}"),
        f"--initial-advertise-peer-urls={member.peer_urls}",
        *(f"--initial-cluster={member.cluster}", f"--initial-cluster-token={member.token}"),
        *((f"--bump-revision={bump}", "--mark-compacted") if bump else ()),
    ]
    progress.waiting_for("the snapshot to be decrypted and verified")
    try:
        with open(snapshot, "wb") as file:
            file.writelines(map(check.add, opened_stream(files.chunks_of(sealed), key)))
        check.digests("What has arrived")
        log.debug("restoring %s with %s, and bumping the revision by %d", into, program, bump)
        progress.waiting_for("etcdutl to restore the snapshot")
        status, printed = output([program, *arguments], _AN_HOUR)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(snapshot)
    if status:
        raise Day2Error(f"{os.path.basename(program)} cannot restore the snapshot: {printed.strip()[-300:]}")


def _folders(member: Component) -> Generator[str, None, None]:
    """Yield the folders that may hold etcdutl, starting with the member's own image.

    None of them needs the member's container to run, so that a drill also holds for the day when etcd is down.
    """
    if isinstance(member, StaticPod) and member.manifest:
        with mounted_image(str(member.manifest.container.get("image"))) as root:
            yield f"{root}/{etcd_tools.IN_IMAGE}"
    etcd_tools.keep_copy(member)
    yield etcd_tools.folder_for(member)
    yield f"{PATH}:/opt/bin"


def _can_bump(program: str | None) -> bool:
    return bool(program and "--bump-revision" in output([program, "snapshot", "restore", "--help"])[1])
