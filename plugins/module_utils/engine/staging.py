"""New files that wait in the state folder for their host's turn."""

from __future__ import annotations

import base64
import contextlib
from typing import Any, Dict, List

from ..node import files
from ..node.files import Link, Write
from ..node.journal import Journal, digest_at, pending
from ..node.state import State

# What is staged without a name is there for whoever restarts next.
SHARED = "shared"
Batch = Dict[str, List[Write]]


def load(state: State, stage: str) -> Batch:
    """The staged writes by name. One whose files have changed since it was staged is void."""
    items = state.load("staged", f"{stage}.json").get("items", {})
    coming = _coming(state) if items else {}

    def current(entry: dict[str, Any]) -> bool:
        return entry["replaces"] in (coming.get(entry["path"]), digest_at(entry["path"]))

    return {
        name: [_write(state, stage, entry) for entry in entries if current(entry)]
        for name, entries in items.items()
        # A user who edits a copy of admin.conf must not hold up the original.
        if all(current(entry) or entry["path"].endswith("/.kube/config") for entry in entries)
    }


def void(state: State, stage: str) -> list[str]:
    return sorted(set(state.load("staged", f"{stage}.json").get("items", {})) - set(load(state, stage)))


def save(state: State, stage: str, batch: Batch) -> None:
    coming = _coming(state)
    items = {
        name: [_entry(write, coming.get(write.path) or digest_at(write.path)) for write in writes]
        for name, writes in batch.items()
    }
    state.save({"items": items} if items else None, "staged", f"{stage}.json")


def sweep(state: State) -> None:
    """Drop what has been installed or overtaken, by whichever run."""
    for name in state.names("staged"):
        stage = name[: -len(".json")]
        if void(state, stage):
            save(state, stage, load(state, stage))


def writes_of(batch: Batch) -> list[Write]:
    """Later writes to a path were made from earlier ones, so the last one counts."""
    return list({write.path: write for writes in batch.values() for write in writes}.values())


def _coming(state: State) -> dict[str, str]:
    """What is staged was made from the files as they will be once an interrupted run is finished."""
    return files.digests(pending(Journal.unfinished(state)))


def _entry(write: Write, replaces: str) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "path": write.path,
        "mode": write.mode,
        "owner": write.owner,
        "replaces": replaces,
    }
    if isinstance(write.content, Link):
        entry["link"] = write.content.target
    elif write.content is not None:
        entry["data"] = base64.b64encode(write.content).decode()
    return entry


def _write(state: State, stage: str, entry: dict[str, Any]) -> Write:
    """Only a file of our own is ever staged for removal, so any other entry without content has lost it."""
    content: files.Content = Link(entry["link"]) if "link" in entry else None
    with contextlib.suppress(KeyError, ValueError):
        content = base64.b64decode(entry["data"], validate=True)
    if content is None and not entry["path"].startswith(state.folder + "/"):
        raise state.damage("staged", f"{stage}.json")
    return Write(entry["path"], content, entry["mode"], owner=entry.get("owner"))
