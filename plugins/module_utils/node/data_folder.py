"""Replace an etcd member's data. New and old data stay inside --data-dir, which may be a disk of its own."""

from __future__ import annotations

import glob
import logging
import os
import shutil

from .. import progress
from ..errors import Day2Error
from . import files
from .component import Component

log = logging.getLogger(__name__)

# Never fill the disk that etcd may share.
HEADROOM = 200 << 20


class DataFolder:
    def __init__(self, member: Component) -> None:
        self.member, self.path = member, member.path("data-dir")
        self.live = f"{self.path}/member"

    def require_plain(self) -> None:
        if not self.path or "wal-dir" in self.member.flags:
            raise Day2Error(
                f"{self.member.name} needs an absolute --data-dir and no --wal-dir for its data to be replaced here."
                " Follow etcd's own guide"
            )

    def side(self, name: str) -> str:
        """Return the folder in which the run `name` prepares new data."""
        return f"{self.path}/day2-new-{name}"

    def kept(self, name: str) -> str:
        """Return the folder in which the run `name` keeps the old data."""
        return f"{self.path}/day2-old-{name}"

    def set_aside(self, name: str) -> None:
        if files.exists(self.live):
            files.move(self.live, f"{self.kept(name)}/member")

    def swap_in(self, name: str) -> None:
        """Put the prepared data in place, and keep the old. This can be repeated after a crash at any point."""
        if files.exists(f"{self.side(name)}/member"):
            self.set_aside(name)
            files.move(f"{self.side(name)}/member", self.live)
        self.drop_sides()

    def drop_sides(self) -> None:
        """Delete all prepared data that was not put in place."""
        for folder in glob.glob(f"{glob.escape(self.side(''))}*"):
            log.debug("removing %s", folder, extra=progress.CHANGE)
            shutil.rmtree(folder)


def require_room(folder: str, size: int) -> None:
    there = folder
    while not os.path.exists(there):
        there = os.path.dirname(there)
    free, needed = shutil.disk_usage(there).free, size + HEADROOM
    if free < needed:
        raise Day2Error(f"{folder} needs {needed >> 20} MiB free, and has {free >> 20}. Make room")
