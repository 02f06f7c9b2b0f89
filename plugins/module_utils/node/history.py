"""What this host's journals say of each run."""

from __future__ import annotations

from ..records import Json
from .journal import DONE, OPEN, UNDONE, Journal, digest_at
from .state import State


def runs(state: State) -> list[str]:
    return sorted({*state.names("backups"), *_recorded(state)})


def history(state: State) -> dict[str, Json]:
    recorded, steps = _recorded(state), {run: Journal.of_run(state, run) for run in runs(state)}
    return {
        run: {**_summary(state, own), "recorded": run in recorded}
        for run, own in steps.items()
        if own or run in recorded
    }


def _recorded(state: State) -> list[str]:
    return [name[: -len(".json")] for name in state.names("configmap") if name.endswith(".json")]


def _summary(state: State, steps: list[Journal]) -> Json:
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
