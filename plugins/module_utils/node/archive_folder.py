"""Manage a folder of archives. They are encrypted, so a note beside each incomplete one says what it lacks."""

from __future__ import annotations

import json
import logging
import os
from typing import Sequence

from .. import progress
from ..config import archive
from ..errors import FormatError, log_and_ignore
from ..records import Json, fits
from . import files

log = logging.getLogger(__name__)

_SUFFIX = ".lacks.json"


def note_gaps(path: str, gaps: Sequence[str], is_readable: bool) -> None:
    """Write the note of what an archive lacks. Call this before the archive gets its name."""
    note = {"format": archive.FORMAT, "lacks": list(gaps), "is_readable": is_readable}
    files.place(files.Write(path + _SUFFIX, json.dumps(note, indent=1).encode() if gaps else None))


def is_readable(path: str) -> bool:
    """Return False if the backup failed because the archive's keys were not proved to decrypt its data."""
    return bool(_note(path)["is_readable"])


def prune(folder: str, newest: str, keep: int) -> None:
    names = [name for name in os.listdir(folder) if archive.NAME.fullmatch(name)]
    gaps = {name: _note(os.path.join(folder, name))["lacks"] for name in names}
    for name in archive.surplus(names, newest, keep, gaps):
        log.debug("removing the old archive %s from %s", name, folder, extra=progress.CHANGE)
        os.unlink(os.path.join(folder, name))
        files.place(files.Write(os.path.join(folder, name + _SUFFIX), None))


def _note(path: str) -> Json:
    """Read an archive's note. A damaged one counts as a gap of its own, so that no other archive is pruned for it."""
    with log_and_ignore(log, f"{path}{_SUFFIX} is damaged", FormatError, ValueError, RecursionError):
        data = files.read(path + _SUFFIX)
        note: Json = {"lacks": [], "is_readable": True} if data is None else json.loads(data)
        if fits(note, {"lacks": [str], "is_readable": bool}):
            return note
    return {"lacks": [f"what {path}{_SUFFIX} said"], "is_readable": False}
