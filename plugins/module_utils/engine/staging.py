"""Keep changes and desired configs in the state folder until their host's turn."""

from __future__ import annotations

import base64
import logging
from dataclasses import asdict
from typing import Any, Iterable, Sequence

from ..node import files
from ..node.files import Link, Write
from ..node.journal import KEEP_RUNS, Journal, digest_at, pending
from ..node.state import State
from ..node.state_shapes import DESIRED_CONFIGS
from ..records import record
from .change import Change, DesiredConfig
from .host_options import DEFAULT_STAGE

log = logging.getLogger(__name__)

# What is staged without a name is there for whoever restarts next.
SHARED = DEFAULT_STAGE
# Release 1.0, and the timer that it installed, stage changes without a topic or a reason.
_DEFAULT_ABOUT = {"topic": "files", "reason": "staged earlier"}


def load(state: State, stage: str) -> dict[str, Change]:
    """Return a stage's changes by name, without those whose files have changed since they were staged."""
    document = state.load("staged", f"{stage}.json")
    expected = _pending_digests(state) if document else {}

    def current(entry: dict[str, Any]) -> bool:
        return entry["replaces"] in (expected.get(entry["path"]), digest_at(entry["path"]))

    def change(name: str, entries: list[dict[str, Any]]) -> Change:
        about = document.get("about", {}).get(name, _DEFAULT_ABOUT)
        writes = [_write(state, stage, entry) for entry in entries if current(entry)]
        return Change(name, about["topic"], about["reason"], writes)

    return {
        name: change(name, entries)
        for name, entries in document.get("items", {}).items()
        # A user who edits a copy of admin.conf must not hold up the original.
        if all(current(entry) or entry["path"].endswith("/.kube/config") for entry in entries)
    }


def void(state: State, stage: str) -> list[str]:
    """Name the staged changes that no longer apply, since their files have changed."""
    return sorted(set(state.load("staged", f"{stage}.json").get("items", {})) - set(load(state, stage)))


def save(state: State, stage: str, changes: Iterable[Change]) -> None:
    expected, items, about = _pending_digests(state), {}, {}
    for change in changes:
        items[change.name] = [_entry(each, expected.get(each.path) or digest_at(each.path)) for each in change.writes]
        about[change.name] = {"topic": change.topic, "reason": change.reason}
    state.save({"items": items, "about": about} if items else None, "staged", f"{stage}.json")


def sweep(state: State) -> None:
    """Drop what has been installed or overtaken, by whichever run."""
    for name in state.names("staged"):
        stage = name[: -len(".json")]
        if void(state, stage):
            save(state, stage, load(state, stage).values())


def desired_configs(state: State, stage: str) -> list[DesiredConfig]:
    """Return a stage's desired configs, oldest first."""
    return [
        record(DesiredConfig, each) for each in state.load(DESIRED_CONFIGS, f"{stage}.json").get(DESIRED_CONFIGS, [])
    ]


def save_desired_configs(state: State, stage: str, kept: Sequence[DesiredConfig], secrets: Sequence[str] = ()) -> None:
    """Replace a stage's desired configs. `secrets` are saved too, since the turn may come in another playbook run."""
    known = {*state.load(DESIRED_CONFIGS, f"{stage}.json").get("secrets", []), *secrets}
    document = {DESIRED_CONFIGS: [asdict(each) for each in kept], "secrets": sorted(known)}
    state.save(document if kept else None, DESIRED_CONFIGS, f"{stage}.json")
    state.prune(DESIRED_CONFIGS, KEEP_RUNS)


def how_to_drop_desired_configs(state: State, stage: str) -> str:
    return f"What was staged earlier still waits. To give it up, delete {state.path(DESIRED_CONFIGS, f'{stage}.json')}."


def _pending_digests(state: State) -> dict[str, str]:
    """Return the digests that files will have once an interrupted turn is finished. Staging builds on those."""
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
    """Decode a staged entry. Only files in the state folder are ever removed, so any other must have content."""
    content: files.Content = Link(entry["link"]) if "link" in entry else None
    if "data" in entry:
        try:
            content = base64.b64decode(entry["data"], validate=True)
        except ValueError:
            log.debug("the staged content of %s is not base64", entry["path"])
    if content is None and not entry["path"].startswith(state.folder + "/"):
        raise state.damage("staged", f"{stage}.json")
    return Write(entry["path"], content, entry["mode"], owner=entry.get("owner"))
