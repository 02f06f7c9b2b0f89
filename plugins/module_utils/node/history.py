"""What this host's journals say of each run."""

from __future__ import annotations

from typing import Any

from .journal import DONE, OPEN, UNDONE, Journal, digest_at
from .state import State


def history(state: State) -> dict[str, dict[str, Any]]:
    recorded = [name[: -len(".json")] for name in state.names("configmap") if name.endswith(".json")]
    runs = {run: Journal.of_run(state, run) for run in sorted({*state.names("backups"), *recorded})}
    return {
        run: {**_summary(state, steps), "recorded": run in recorded}
        for run, steps in runs.items()
        if steps or run in recorded
    }


def _summary(state: State, steps: list[Journal]) -> dict[str, Any]:
    def union(key: str, outcomes: tuple[str, ...] = (OPEN, DONE, UNDONE)) -> list[str]:
        return sorted({name for step in steps if step.index["outcome"] in outcomes for name in step.index.get(key, [])})

    entries = [entry for step in steps for entry in step.index["entries"]]
    first = {entry["path"]: entry["before"]["digest"] for entry in reversed(entries)}
    last = {entry["path"]: entry["after"]["digest"] for entry in entries}
    own = (path for path in last if not path.startswith(state.folder + "/"))
    return {
        "planned": union("planned"),
        "tried": union("topics"),
        "done": union("topics", (DONE,)),
        "open": any(step.index["outcome"] == OPEN for step in steps),
        "wrote": bool(entries),
        "in_place": [path for path in own if digest_at(path) == last[path] != first[path]],
    }
