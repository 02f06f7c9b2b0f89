"""The archives that the timer has made."""

from __future__ import annotations

import os

from ...config import archive
from ...errors import Day2Error
from ...node import archive_folder
from ...node.host import Host
from ...records import Json
from .options import SETTINGS


def newest(host: Host) -> Json:
    """Nothing unless the timer is to make any, and 0 until it has."""
    try:
        folder = host.state.load("timer", SETTINGS).get("backup", {}).get("folder")
    except Day2Error:
        # A timer that cannot read its settings makes no archive. `drift` names the file.
        return {"last_backup": 0}
    if not folder:
        return {}
    paths = [path for path in host.listing(folder) if archive.NAME.fullmatch(os.path.basename(path))]
    return {"last_backup": int(max(map(os.path.getmtime, filter(archive_folder.is_readable, paths)), default=0))}
