"""A folder of archives. Nothing there can open one, so a note beside each incomplete archive says what it lacks."""

from __future__ import annotations

import contextlib
import json
import os
from typing import Sequence

from ..config import archive
from ..errors import FormatError
from ..records import Json, fits
from . import files

_SUFFIX = ".lacks.json"


def note_gaps(path: str, gaps: Sequence[str], is_readable: bool) -> None:
    """Call this before the archive gets its name, so that it never passes for a whole one."""
    note = {"format": archive.FORMAT, "lacks": list(gaps), "is_readable": is_readable}
    files.place(files.Write(path + _SUFFIX, json.dumps(note, indent=1).encode() if gaps else None))


def is_readable(path: str) -> bool:
    """False if the backup failed, since the archive's keys were not proved to decrypt its data."""
    return bool(_note(path)["is_readable"])


def prune(folder: str, newest: str, keep: int) -> None:
    names = [name for name in os.listdir(folder) if archive.NAME.fullmatch(name)]
    gaps = {name: _note(os.path.join(folder, name))["lacks"] for name in names}
    for name in archive.surplus(names, newest, keep, gaps):
        os.unlink(os.path.join(folder, name))
        files.place(files.Write(os.path.join(folder, name + _SUFFIX), None))


def _note(path: str) -> Json:
    """An archive with a damaged note lacks something of its own, so it displaces no other."""
    with contextlib.suppress(FormatError, ValueError, RecursionError):
        data = files.read(path + _SUFFIX)
        note: Json = {"lacks": [], "is_readable": True} if data is None else json.loads(data)
        if fits(note, {"lacks": [str], "is_readable": bool}):
            return note
    return {"lacks": [f"what {path}{_SUFFIX} said"], "is_readable": False}
