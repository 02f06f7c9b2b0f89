"""The journal: each change and each undo is recorded, with the old and the new content, before it is made."""

from __future__ import annotations

import logging
import os
import re
import secrets
import shutil
import stat
from typing import Any, Callable, Iterable, Sequence

from ..config.durations import iso, utc_now
from ..errors import Day2Error, log_and_ignore
from . import files
from .files import Content, Link, Write
from .state import State, plain_name
from .state_shapes import DESIRED_CONFIGS

log = logging.getLogger(__name__)

KEEP_RUNS = 10
# A rollback is itself a run, filed under its id with this suffix.
UNDO_SUFFIX = "-undo"
OPEN, DONE, UNDONE = "open", "done", "undone"


def new_run_id() -> str:
    return f"{utc_now():%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}"


def waiting_runs(state: State) -> list[str]:
    """Return the runs whose files or flags are still staged here, because they did not get to their turn."""
    names = (*state.names("staged"), *state.names(DESIRED_CONFIGS))
    return sorted({name[: -len(".json")] for name in names if name.endswith(".json")})


class Journal:
    """One step of one run, in backups/RUN/STEP."""

    def __init__(self, state: State, run: str, step: str | None = None) -> None:
        self.state, self.run = state, run
        self._place = ("backups", run, step or f"{len(state.names('backups', run)):03}")
        self.index = state.load(*self._place, "index.json") or {"outcome": OPEN, "entries": [], "restarts": []}

    @classmethod
    def of_run(cls, state: State, run: str) -> list[Journal]:
        steps = (cls(state, run, step) for step in state.names("backups", run))
        return [step for step in steps if step.index["entries"]]

    @classmethod
    def unfinished(cls, state: State) -> list[Journal]:
        every = (journal for run in state.names("backups") for journal in cls.of_run(state, run))
        return [journal for journal in every if journal.index["outcome"] == OPEN]

    @property
    def folder(self) -> str:
        return self.state.path(*self._place)

    def apply(self, writes: Iterable[Write], restart: bool = False) -> None:
        """Make writes that belong together, and may be a `restart`. If this is cut short, `pending` gives the rest."""
        wanted = [write for write in writes if _differs(write)]
        entries = self.index["entries"]
        noted = [self._note(len(entries) + offset, write) for offset, write in enumerate(wanted)]
        if wanted:
            # Record the other runs that have staged files here. This step may supersede those files.
            self.index.setdefault("waiting", [run for run in waiting_runs(self.state) if run != self.run])
            entries += noted
            self.index.update(writing=len(noted), restarting=restart)
            self._save()
            files.place_all(wanted)
            self.commit()

    def commit(self, **notes: Any) -> None:
        """Note that no write of this step is under way any more."""
        updated = {**self.index, "writing": 0, **notes}
        if self.index["entries"] and updated != self.index:
            self.index = updated
            self._save()
            self._drop_new_copies()

    def unwritten(self) -> list[Write]:
        entries = self.index["entries"][-self.index["writing"] :] if self.index.get("writing") else []
        return [
            Write(entry["path"], self.content(entry["after"]), entry["mode"], entry["force_mode"], entry.get("owner"))
            for entry in entries
            if digest_at(entry["path"]) != entry["after"]["digest"]
            and (digest_at(entry["path"]) == entry["before"]["digest"] or _may_be_torn(entry["path"]))
        ]

    def close(self, outcome: str) -> None:
        if self.index["entries"]:
            for entry in self.index["entries"]:
                files.tidy(entry["path"])
            log.debug("closing the journal %s as %s", self.folder, outcome)
            self.commit(outcome=outcome)
            _prune(self.state, self.run)

    def content(self, kept: dict[str, str]) -> Content:
        path = os.path.join(self.folder, kept.get("file", ""))
        found = files.read(path) if "file" in kept else Link(kept["link"]) if "link" in kept else None
        if files.digest(found) != kept["digest"]:
            raise Day2Error(
                f"The backup {path} is damaged or gone: it does not have the digest that was noted. Restore it, or move"
                f" {self.folder} away and repair the files that its index.json lists"
            )
        return found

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

    def _drop_new_copies(self) -> None:
        for name in self.state.names(*self._place):
            if name.endswith(".new"):
                files.place(Write(os.path.join(self.folder, name), None))

    def _save(self) -> None:
        self.index["time"] = iso(utc_now())
        self.state.save(self.index, *self._place, "index.json")


def install(state: State, run: str | None, decide: Callable[[], Iterable[Write]]) -> str:
    """Make writes that need no proof, all or none. They are decided under the lock. Returns their backups' folder."""
    with state.locked(600):
        finish_writing(Journal.unfinished(state))
        journal = Journal(state, plain_name(run or new_run_id(), "run_id"))
        try:
            journal.apply(decide())
        except OSError as error:
            log.debug("putting the old files back: %s", error)
            back = reversal([journal])[0]
            begin_undo([journal], back)
            files.place_all(back)
            journal.close(UNDONE)
            raise
        journal.close(DONE)
    return journal.folder if journal.index["entries"] else ""


def begin_undo(journals: Sequence[Journal], writes: Iterable[Write]) -> None:
    """Note which files are to go back, before the first does. A full disk must not stop that: see `is_undoing`."""
    paths = [write.path for write in writes]
    for journal in reversed(journals):
        with log_and_ignore(log, f"the undo is not noted in {journal.folder}", OSError):
            journal.commit(undo=paths)


def is_undoing(unfinished: Sequence[Journal]) -> bool:
    """Return whether an undo was interrupted. If it could not be noted, a written file has its old content again."""
    if any("undo" in journal.index for journal in unfinished):
        return True
    index = unfinished[-1].index if unfinished else {"entries": []}
    written = index["entries"][: len(index["entries"]) - index.get("writing", 0)]
    return any(digest_at(each["path"]) == each["before"]["digest"] != each["after"]["digest"] for each in written)


def pending(unfinished: Sequence[Journal]) -> list[Write]:
    """Return the writes that an interrupted change, or an interrupted undo, did not get to."""
    if not is_undoing(unfinished):
        return [write for journal in unfinished for write in journal.unwritten()]
    noted = [journal.index["undo"] for journal in unfinished if "undo" in journal.index]
    writes = reversal(unfinished, torn=[path for path in noted[-1] if _may_be_torn(path)] if noted else [])[0]
    return [write for write in writes if not noted or write.path in noted[-1]]


def finish_writing(unfinished: Sequence[Journal]) -> list[Write]:
    """Complete the writes of interrupted steps. Those stay open until a turn has proved the components affected.

    Writes that are a restart are left to that turn, since they need its gate.
    """
    notes: dict[str, Any] = {"undo": []} if is_undoing(unfinished) else {}
    journals = [journal for journal in unfinished if notes or not journal.index.get("restarting")]
    writes = pending(journals) if notes else [write for journal in journals for write in journal.unwritten()]
    if writes:
        log.debug("completing %d writes of an interrupted %s", len(writes), "undo" if notes else "change")
    files.place_all(writes)
    for journal in journals:
        journal.commit(**notes)
    return writes


def reversal(
    journals: Iterable[Journal], after: Iterable[Write] = (), torn: Sequence[str] = ()
) -> tuple[list[Write], list[str]]:
    """Return the writes that undo these steps, and the paths that someone else has changed since.

    The writes in `after` count as made. The files in `torn` count as holding what the last step wrote.
    """
    coming = files.digests(after)
    changes: dict[str, list[tuple[Journal, dict[str, Any]]]] = {}
    for journal in journals:
        for entry in journal.index["entries"]:
            changes.setdefault(entry["path"], []).append((journal, entry))
    writes, foreign = [], []
    for path, steps in changes.items():
        present = coming.get(path) or digest_at(path)
        digest, oldest = steps[-1][1]["after"]["digest"] if path in torn else present, None
        # Back from the newest, for as long as each step began where the one before it had ended.
        for journal, entry in reversed(steps):
            if digest == entry["after"]["digest"]:
                digest, oldest = entry["before"]["digest"], (journal, entry)
        if digest != steps[0][1]["before"]["digest"]:
            foreign.append(path)
        if oldest:
            journal, entry = oldest
            write = Write(path, journal.content(entry["before"]), entry["old_mode"], entry["force_mode"])
            write.owner = entry.get("owner")
            if digest != present or _differs(write):
                writes.append(write)
    return writes, foreign


def digest_at(path: str) -> str:
    return files.digest(files.content_at(path))


def _may_be_torn(path: str) -> bool:
    """Return whether a crash may have left this file half written. Only a hard-linked file is written in place."""
    return os.path.isfile(path) and os.lstat(path).st_nlink > 1


def _differs(write: Write) -> bool:
    if files.content_at(write.path) != write.content:
        return True
    return (
        write.force_mode
        and isinstance(write.content, bytes)
        and stat.S_IMODE(os.stat(write.path).st_mode) != write.mode
    )


def _prune(state: State, current: str) -> None:
    """Remove the oldest runs' journals. Other folders stay, and so does a run that is unfinished."""
    runs = {run: Journal.of_run(state, run) for run in state.names("backups")}
    # A run that died before its first note has only its id to show.
    ours = [run for run in runs if runs[run] or re.match("[0-9]{8}T[0-9]{6}Z-[0-9a-f]{6}", run)]
    ours.sort(key=lambda run: os.path.getmtime(state.path("backups", run)))
    for run in ours[:-KEEP_RUNS]:
        if run != current and all(step.index["outcome"] != OPEN for step in runs[run]):
            log.debug("removing the journal of the old run %s", run)
            shutil.rmtree(state.path("backups", run))
