"""Find and run etcdutl, which makes a member's data folder from a snapshot."""

from __future__ import annotations

import contextlib
import logging
import os
import shutil
import tempfile
from typing import Generator

from ... import progress
from ...config.args import items, last
from ...errors import Day2Error
from ...node import etcd_tools
from ...node.component import Component
from ...node.processes import PATH, output
from ...node.static_pod import StaticPod

log = logging.getLogger(__name__)

_CTR = ("ctr", "--namespace=k8s.io", "images")
_AN_HOUR = 3600


def restore(member: Component, snapshot: str, into: str, members: str, token: str, bump: int) -> None:
    arguments = [
        *("snapshot", "restore", snapshot, f"--data-dir={into}", f"--name={last(member.flags, 'name', 'default')}"),
        f"--initial-advertise-peer-urls={','.join(items(member.flags, 'initial-advertise-peer-urls'))}",
        *(f"--initial-cluster={members}", f"--initial-cluster-token={token}"),
        *(f"--bump-revision={bump}", "--mark-compacted"),
    ]
    with contextlib.closing(_folders(member)) as folders:
        programs = (shutil.which(name, path=folder) for folder in folders for name in etcd_tools.NAMES)
        program = next(filter(_can_bump, programs), None)
        if not program:
            raise Day2Error(
                f"neither {member.name}'s image nor this host has an etcdutl that can bump the revision (etcd 3.4.27 or"
                " 3.5.10, or later). Put one in /usr/local/bin"
            )
        log.debug("restoring %s with %s, and bumping the revision by %d", member.name, program, bump)
        progress.waiting_for(f"{os.path.basename(program)} to restore the snapshot of {member.name}")
        status, printed = output([program, *arguments], _AN_HOUR)
    if status:
        raise Day2Error(f"{os.path.basename(program)} cannot restore the snapshot: {printed.strip()[-300:]}")


def _folders(member: Component) -> Generator[str, None, None]:
    """Yield the folders that may hold etcdutl, starting with the member's own image.

    None of them needs the member's container to run, so that a drill also holds for the day when etcd is down.
    """
    if isinstance(member, StaticPod) and member.manifest:
        mount = tempfile.mkdtemp(prefix="day2-image-")
        try:
            output([*_CTR, "mount", str(member.manifest.container.get("image")), mount])
            yield f"{mount}/{etcd_tools.IN_IMAGE}"
        finally:
            output([*_CTR, "unmount", "--rm", mount])
            try:
                os.rmdir(mount)
            except OSError as error:
                log.debug("the mount point %s stays: %s", mount, error)
    etcd_tools.keep_copy(member)
    yield etcd_tools.folder_for(member)
    yield f"{PATH}:/opt/bin"


def _can_bump(program: str | None) -> bool:
    return bool(program and "--bump-revision" in output([program, "snapshot", "restore", "--help"])[1])
