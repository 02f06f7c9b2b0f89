"""Keep a copy of a member's restore program, since its container is gone on the day that it is needed."""

from __future__ import annotations

import filecmp
import os
import shutil

from . import files
from .component import Component
from .data_folder import require_room
from .state import DEFAULT_DIR

# Before 3.5 there is only the second, and from 3.6 that cannot restore.
NAMES = ("etcdutl", "etcdctl")
IN_IMAGE = "usr/local/bin"
COPIES = f"{DEFAULT_DIR}/lib/etcd-tools"


def folder_for(member: Component) -> str:
    return f"{COPIES}/{member.name}"


def keep_copy(member: Component) -> None:
    """Bring the copy up to date, if the member runs in a container that has the program."""
    process = member.process()
    if not process or process.is_native:
        return
    paths = (f"{_root_of(process.pid)}/{IN_IMAGE}/{name}" for name in NAMES)
    source = next(filter(os.path.isfile, paths), None)
    if not source:
        return
    folder = folder_for(member)
    copy, scratch = f"{folder}/{os.path.basename(source)}", f"{folder}/.new-{os.getpid()}"
    if os.path.isfile(copy) and filecmp.cmp(source, copy, shallow=False):
        return
    require_room(folder, os.path.getsize(source))
    os.makedirs(folder, 0o700, exist_ok=True)
    try:
        shutil.copyfile(source, scratch)
        os.chmod(scratch, 0o700)
        files.make_durable(scratch)
        files.move(scratch, copy)
    finally:
        files.place(files.Write(scratch, None))


def _root_of(pid: int) -> str:
    return f"/proc/{pid}/root"
