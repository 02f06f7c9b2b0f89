"""Read all files below a folder, for a search in which what cannot be read must not pass for absent."""

from __future__ import annotations

import os
import stat
from typing import Iterator

from ..errors import FormatError
from . import files


def names_in(folder: str, unreadable: list[str]) -> list[str]:
    """Return the paths in a folder, or none if it does not exist. If it cannot be listed, `unreadable` gets it."""
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        unreadable.append(f"{folder} ({error.strerror})")
        return []


def read_tree(path: str, unreadable: list[str], seen: set[str]) -> Iterator[tuple[str, bytes]]:
    """Yield each regular file at or below a path, with its content. Links are followed, but to nothing `seen`."""
    real = os.path.realpath(path)
    if real in seen:
        return
    seen.add(real)
    try:
        mode = os.stat(path).st_mode
        data = files.read(path) if stat.S_ISREG(mode) else None
    except (FileNotFoundError, NotADirectoryError):
        return
    except (OSError, FormatError) as error:
        unreadable.append(f"{path} ({getattr(error, 'strerror', error)})")
        return
    if data is not None:
        yield path, data
    if stat.S_ISDIR(mode):
        for each in names_in(path, unreadable):
            yield from read_tree(each, unreadable, seen)
