"""Work out the writes for the entries of day2_files that a component's settings lead to."""

from __future__ import annotations

import os
from typing import Callable, Iterable, Sequence

from ..config import file_rules
from ..config.flag_changes import Edit
from ..errors import Day2Error
from ..records import Json
from . import files
from .files import Write
from .host import Host
from .references import follow


class GivenFiles:
    """Collects those writes, with their edits and diffs. Each entry has `path`, `content`, `mode` and `secret`."""

    def __init__(self, host: Host, entries: Sequence[Json]) -> None:
        self._host = host
        self._given = {os.path.realpath(host.reroot(each["path"])): each for each in entries}
        # The entries that the settings lead to, by the path at which the process sees each.
        self.reached: dict[str, Json] = {}
        self.writes: list[Write] = []
        self.edits: list[Edit] = []
        self.diffs: list[Json] = []

    def bring(self, paths: Iterable[str], to_host: Callable[[str], str]) -> None:
        """Add the writes for the entries among `paths`, and for the entries that those files name."""
        found: dict[str, Json] = {}

        def note(path: str) -> str:
            real = os.path.realpath(self._host.reroot(to_host(path)))
            if real in self._given:
                self.reached[path] = found[real] = self._given[real]
            else:
                self._require_visible(path, to_host(path))
            return real

        def read(path: str) -> bytes | None:
            return found[path]["content"].encode() if path in found else self._host.read(path)

        follow(paths if self._given else (), note, read)
        for path, entry in found.items():
            self._write(path, entry)

    def _require_visible(self, path: str, on_host: str) -> None:
        """Refuse an entry at a path that the pod has mounted from another place on the host."""
        entry = self._given.get(os.path.realpath(self._host.reroot(path)))
        if entry:
            raise Day2Error(
                f"{entry['path']} in day2_files would not reach the pod: a mount puts the host's {on_host} at {path}."
                f" Give the entry the path {on_host}, and go on naming it as {path}"
            )

    def _write(self, path: str, entry: Json) -> None:
        old, new = self._host.read(path), entry["content"].encode()
        if not self._host.may_write(path):
            raise Day2Error(f"{path} lies outside {self._host.dir}, which is not this host's own folder")
        if old is not None and file_rules.mean_the_same(old, new):
            if files.mode_of(path) not in (None, entry["mode"]):
                self.writes.append(Write(path, old, entry["mode"], force_mode=True))
                self.edits.append({"name": f"file {path}", "before": None, "after": f"mode {entry['mode']:04o}"})
            return
        self.writes.append(Write(path, new, entry["mode"], force_mode=True))
        self.edits.append({"name": f"file {path}", "before": None, "after": "new" if old is None else "changed"})
        before = (old or b"").decode(errors="replace")
        if not entry["secret"] and (not before or file_rules.is_public(before)):
            self.diffs.append({"before_header": path, "after_header": path, "before": before, "after": new.decode()})
