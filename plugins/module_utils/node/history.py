"""Summarize each run from this host's journals, so that rollback can choose one."""

from __future__ import annotations

from ..records import Json
from .journal import DONE, KEEP_RUNS, OPEN, UNDONE, Journal, digest_at, waiting_runs
from .state import State
from .state_shapes import RESTORE_PLAN

RESTORE = "restore"
_IRREVERSIBLE, _RECORDING = "irreversible.json", "recording_runs.json"


def runs(state: State) -> list[str]:
    return sorted({*state.names("backups"), *_recorded(state)})


def history(state: State) -> dict[str, Json]:
    """Sum up each run that has written, recorded or staged something here, or that cannot be undone."""
    steps = {run: own for run in state.names("backups") if (own := Journal.of_run(state, run))}
    recorded, irreversible = _recorded(state), _irreversible(state, steps)
    overtaken = (run for own in steps.values() for step in own for run in step.index.get("waiting", []))
    staged = {*waiting_runs(state), *overtaken}
    return {
        run: {
            **_summary(state, steps.get(run, [])),
            "recorded": run in recorded,
            "staged": run in staged,
            "irreversible": irreversible.get(run, ""),
        }
        for run in sorted({*steps, *recorded, *staged, *irreversible})
    }


def note_irreversible(state: State, run: str, playbook: str) -> None:
    """Note that this run replaces etcd's data, so that rollback neither undoes it nor goes past it unasked."""
    known = state.load(_IRREVERSIBLE)
    if known.get(run) != playbook:
        state.save(dict([*known.items(), (run, playbook)][-KEEP_RUNS:]), _IRREVERSIBLE)


def note_recorded(state: State, run: str) -> None:
    """Note that this run has changed kubeadm-config, so that rollback does not take an earlier one for the latest."""
    known = state.load(_RECORDING).get("runs", [])
    if run not in known:
        state.save({"runs": [*known, run][-KEEP_RUNS:]}, _RECORDING)


def _irreversible(state: State, steps: dict[str, list[Journal]]) -> dict[str, str]:
    """Return each irreversible run's playbook. A restore also shows in its journal and in two state files."""
    restores = [run for run, own in steps.items() if any(RESTORE in step.index.get("topics", []) for step in own)]
    progress = state.load("restore.json")
    if progress and progress["phase"] != "rehearsed":
        restores.append(progress[RESTORE_PLAN]["id"])
    restores += filter(None, [state.load("refreshed.json").get("id")])
    return {**dict.fromkeys(restores, RESTORE), **state.load(_IRREVERSIBLE)}


def _recorded(state: State) -> list[str]:
    by_module = [name[: -len(".json")] for name in state.names("configmap") if name.endswith(".json")]
    return [*by_module, *state.load(_RECORDING).get("runs", [])]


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
