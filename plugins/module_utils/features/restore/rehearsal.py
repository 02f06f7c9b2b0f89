"""Rehearse a restore: build an etcd member's new data in a side folder, while the member keeps running."""

from __future__ import annotations

import os
import pwd
import shutil

from ...config.args import items, last
from ...node import etcdutl, files
from ...node.component import Component
from ...node.data_folder import DataFolder
from ...node.room import require_room
from ...node.units import EtcdUnit
from .options import Options, RestorePlan


def make_room(options: Options, with_upload: bool) -> list[str]:
    """Delete earlier rehearsals, and require room for each member's snapshot and new data. Return warnings."""
    writes = []
    for name in options.members:
        folder, size = DataFolder(options.host.components[name]), options.restore_plan.clusters[name]["size"]
        folder.require_plain()
        folder.drop_sides()
        writes.append((folder.path, 2 * size))
        if with_upload:
            writes.append((options.folder, size))
    return require_room(options.host, writes, may_evict=options.is_urgent)


def rehearse(member: Component, restore_plan: RestorePlan, sealed: str, key: bytes) -> None:
    """Decrypt the snapshot in the file `sealed`, and restore it into the side folder.

    Only data that is complete gets its final name.
    """
    folder, cluster = DataFolder(member), restore_plan.clusters[member.name]
    owner, side = _owner(folder), folder.side(restore_plan.id)
    if not os.path.isdir(folder.path):
        os.makedirs(folder.path, 0o700)
        os.chown(folder.path, *owner)
    os.mkdir(side, 0o700)
    work = f"{side}/work"
    os.mkdir(work)
    try:
        peer_urls = ",".join(items(member.flags, "initial-advertise-peer-urls"))
        place = etcdutl.Membership(
            last(member.flags, "name", "default"), peer_urls, cluster["members"], restore_plan.id
        )
        with etcdutl.found_for(member) as program:
            etcdutl.restore(program, sealed, key, f"{work}/data", place, cluster["bump"])
        for path, _, names in os.walk(f"{work}/data/member"):
            for each in (path, *(os.path.join(path, name) for name in names)):
                os.chown(each, *owner)
                files.make_durable(each)
        files.move(f"{work}/data/member", f"{side}/member")
    finally:
        shutil.rmtree(work)


def _owner(folder: DataFolder) -> tuple[int, int]:
    member = folder.member
    if isinstance(member, EtcdUnit) and member.user:
        user = pwd.getpwuid(int(member.user)) if member.user.isdecimal() else pwd.getpwnam(member.user)
        return user.pw_uid, user.pw_gid
    found = next((os.stat(path) for path in (folder.live, folder.path) if os.path.exists(path)), None)
    return (found.st_uid, found.st_gid) if found else (0, 0)
