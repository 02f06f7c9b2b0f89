"""Backups. Each change is noted, with the old and the new content, before it is made."""

from __future__ import annotations

import os
import secrets
import shutil
import stat
from typing import Any, Iterable

from ..config.durations import iso, utc_now
from . import files
from .files import Content, Link, Write
from .state import State, plain_name

KEEP_RUNS = 10
# A rollback is itself a run, filed under its id with this suffix.
UNDO_SUFFIX = "-undo"
OPEN, DONE, UNDONE = "open", "done", "undone"


def new_run_id() -> str:
    return f"{utc_now():%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}"


class Journal:
    """One step of one run, in backups/RUN/STEP."""

    def __init__(self, state: State, run: str, step: str | None = None) -> None:
        self.state, self.run = state, run
        self._place = ("backups", run, step or f"{len(state.names('backups', run)):03}")
        self.index = state.load(*self._place, "index.json") or {"outcome": OPEN, "entries": [], "restarts": []}

    @classmethod
    def of_run(cls, state: State, run: str) -> list[Journal]:
        return [cls(state, run, step) for step in state.names("backups", run)]

    @classmethod
    def unfinished(cls, state: State) -> list[Journal]:
        every = (journal for run in state.names("backups") for journal in cls.of_run(state, run))
        return [journal for journal in every if journal.index["outcome"] == OPEN and journal.index["entries"]]

    @property
    def folder(self) -> str:
        return self.state.path(*self._place)

    def apply(self, writes: Iterable[Write]) -> None:
        """Make writes that belong together. If this is cut short, `finish_writing` makes the rest."""
        wanted = [write for write in writes if _differs(write)]
        entries = self.index["entries"]
        noted = [self._note(len(entries) + offset, write) for offset, write in enumerate(wanted)]
        if wanted:
            entries += noted
            self.index["writing"] = len(noted)
            self._save()
            files.place_all(wanted)
            self.stop_writing()

    def finish_writing(self) -> None:
        files.place_all(self.unwritten())
        self.stop_writing()

    def stop_writing(self) -> None:
        if self.index.get("writing"):
            self.index["writing"] = 0
            self._save()
            self._drop_new_copies()

    def unwritten(self) -> list[Write]:
        entries = self.index["entries"][-self.index["writing"] :] if self.index.get("writing") else []
        return [
            Write(entry["path"], self._content(entry["after"]), entry["mode"], entry["force_mode"], entry.get("owner"))
            for entry in entries
            if files.digest(files.content_at(entry["path"])) != entry["after"]["digest"]
        ]

    def close(self, outcome: str) -> None:
        if self.index["entries"]:
            self.index.update(outcome=outcome, writing=0)
            self._save()
            self._drop_new_copies()
            _prune(self.state, self.run)

    def _note(self, number: int, write: Write) -> dict[str, Any]:
        name = f"{number}-{os.path.basename(write.path)}"
        before = files.content_at(write.path)
        return {
            "path": write.path,
            "before": self._keep(before, name),
            "after": self._keep(write.content, f"{name}.new"),
            "old_mode": stat.S_IMODE(os.stat(write.path).st_mode) if isinstance(before, bytes) else 0o600,
            "mode": write.mode,
            "owner": files.owner_of(write.path) or write.owner,
            "force_mode": write.force_mode,
        }

    def _keep(self, content: Content, name: str) -> dict[str, str]:
        if isinstance(content, bytes):
            self.state.put(Write(os.path.join(self.folder, name), content))
            return {"digest": files.digest(content), "file": name}
        return {"digest": files.digest(content), **({"link": content.target} if content else {})}

    def _content(self, kept: dict[str, str]) -> Content:
        if "file" not in kept:
            return Link(kept["link"]) if "link" in kept else None
        with open(os.path.join(self.folder, kept["file"]), "rb") as file:
            return file.read()

    def _drop_new_copies(self) -> None:
        for name in self.state.names(*self._place):
            if name.endswith(".new"):
                os.unlink(os.path.join(self.folder, name))

    def _save(self) -> None:
        self.index["time"] = iso(utc_now())
        self.state.save(self.index, *self._place, "index.json")


def install(state: State, run: str | None, writes: Iterable[Write]) -> str:
    """Make writes that need no proof, all or none. Returns the folder of their backups."""
    with state.locked(600):
        for each in Journal.unfinished(state):
            each.finish_writing()
        journal = Journal(state, plain_name(run or new_run_id(), "run_id"))
        try:
            journal.apply(writes)
        except OSError:
            files.place_all(reversal([journal])[0])
            journal.close(UNDONE)
            raise
        journal.close(DONE)
    return journal.folder if journal.index["entries"] else ""


def reversal(journals: Iterable[Journal]) -> tuple[list[Write], list[str]]:
    """The writes that undo these steps, and the paths that someone has changed since."""
    first: dict[str, Write] = {}
    ours: dict[str, set[str]] = {}
    for journal in journals:
        for entry in journal.index["entries"]:
            path = entry["path"]
            if path not in first:
                before = journal._content(entry["before"])
                first[path] = Write(path, before, entry["old_mode"], entry["force_mode"], entry.get("owner"))
            ours.setdefault(path, set()).add(entry["after"]["digest"])
    due = [write for write in first.values() if _differs(write)]
    foreign = [write.path for write in due if files.digest(files.content_at(write.path)) not in ours[write.path]]
    return [write for write in due if write.path not in foreign], foreign


def _differs(write: Write) -> bool:
    if files.content_at(write.path) != write.content:
        return True
    return (
        write.force_mode
        and isinstance(write.content, bytes)
        and stat.S_IMODE(os.stat(write.path).st_mode) != write.mode
    )


def _prune(state: State, current: str) -> None:
    runs = sorted(state.names("backups"), key=lambda run: os.path.getmtime(state.path("backups", run)))
    for run in runs[:-KEEP_RUNS]:
        if run != current:
            shutil.rmtree(state.path("backups", run))
