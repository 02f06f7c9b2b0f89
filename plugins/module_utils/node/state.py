"""The state folder, which keeps data on a host between runs. docs/safety.md describes it."""

from __future__ import annotations

import contextlib
import fcntl
import json
import logging
import os
import re
from typing import Any, Iterator

from .. import progress
from ..clock import until
from ..errors import Day2Error
from . import files
from .state_shapes import is_whole

log = logging.getLogger(__name__)

DEFAULT_DIR = "/var/lib/day2"
FORMAT = 1


class State:
    def __init__(self, folder: str) -> None:
        self.folder = os.path.realpath(folder)

    def path(self, *parts: str) -> str:
        return os.path.join(self.folder, *parts)

    def names(self, *parts: str) -> list[str]:
        folder = self.path(*parts)
        return sorted(name for name in os.listdir(folder) if not name.startswith(".")) if os.path.isdir(folder) else []

    def load(self, *parts: str) -> dict[str, Any]:
        return self.decode(files.read(self.path(*parts)), *parts)

    def decode(self, data: bytes | None, *parts: str) -> dict[str, Any]:
        if data is None:
            return {}
        try:
            document = json.loads(data)
            version = document.pop("format")
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise self.damage(*parts) from None
        if version != FORMAT:
            raise Day2Error(f"{self.path(*parts)} has format {version}, from a newer release. Upgrade the collection.")
        if not is_whole("/".join(parts), document):
            raise self.damage(*parts)
        return dict(document)

    def damage(self, *parts: str) -> Day2Error:
        return Day2Error(f"{self.path(*parts)} is damaged. Move it away, then run again.")

    def write(self, document: dict[str, Any] | None, *parts: str) -> files.Write:
        data = None if document is None else json.dumps({"format": FORMAT, **document}, indent=1).encode()
        return files.Write(self.path(*parts), data)

    def save(self, document: dict[str, Any] | None, *parts: str) -> None:
        self.put(self.write(document, *parts))

    def put(self, write: files.Write) -> None:
        if write.content is not None:
            self.make(os.path.dirname(write.path))
        files.place(write)

    def prune(self, folder: str, keep: int) -> None:
        """Remove all but the newest of a folder's documents."""
        paths = [self.path(folder, name) for name in self.names(folder) if name.endswith(".json")]
        files.place_all(files.Write(path, None) for path in sorted(paths, key=os.path.getmtime)[:-keep])

    def make(self, folder: str) -> None:
        os.makedirs(self.folder, 0o700, exist_ok=True)
        os.makedirs(folder, 0o700, exist_ok=True)

    @contextlib.contextmanager
    def locked(self, seconds: float) -> Iterator[None]:
        """Hold this host's lock, waiting up to `seconds` for it. The kernel releases it when the holder dies."""
        self.make(self.folder)
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            if not until(lambda: _take(descriptor), seconds):
                raise Day2Error(
                    f"Another run has been at work on this host for over {seconds:.0f}s (it holds a lock on "
                    f"{self.folder}). Nothing was changed. Let it finish, then run again."
                )
            log.debug("holding the lock on %s", self.folder)
            yield
        finally:
            os.close(descriptor)


def plain_names(given: str, option: str) -> list[str]:
    return [plain_name(name.strip(), option) for name in given.split(",")]


def plain_name(name: str, option: str) -> str:
    """Return `name` if it is safe as a file name. Otherwise raise an error that names the option."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,100}", name):
        raise Day2Error(f"{option} is {name!r}. Use only letters, digits, dots, dashes and underscores.")
    return name


def _take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        progress.waiting_for("another run on this host to finish")
        return False
    return True
