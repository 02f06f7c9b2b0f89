"""Report when the timer last made an archive."""

from __future__ import annotations

import logging
import os

from ...config import archive
from ...errors import Day2Error
from ...node import archive_folder
from ...node.host import Host
from ...node.timer_files import SETTINGS
from ...records import Json

log = logging.getLogger(__name__)


def newest(host: Host) -> Json:
    """Return `last_backup`, the time of the newest usable archive, or 0 if there is none.

    Return an empty result if the timer is not set to make archives.
    """
    try:
        folder = host.state.load("timer", SETTINGS).get("backup", {}).get("folder")
    except Day2Error as error:
        log.debug("the timer's settings are unreadable: %s", error)
        # A timer that cannot read its settings makes no archive. `drift` names the file.
        return {"last_backup": 0}
    if not folder:
        return {}
    paths = [path for path in host.listing(folder) if archive.NAME.fullmatch(os.path.basename(path))]
    return {"last_backup": int(max(map(os.path.getmtime, filter(archive_folder.is_readable, paths)), default=0))}
