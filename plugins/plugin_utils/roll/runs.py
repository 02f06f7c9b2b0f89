"""Which runs belong together, and what each has left on which host. Pure functions of the hosts' journals."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any, Collection, Dict, Iterator, Mapping

from ...module_utils.config.secrets import texts
from ...module_utils.node.journal import KEEP_RUNS, UNDO_SUFFIX
from ..report.words import counted, printable, some

# Stands among a run's planned hosts if it was to end by recording its flags. No host can have this name.
CONFIG_MAP = ":kubeadm-config"
# Stands before a planned host that had not yet said whether it needs a turn. It counts only if the run failed.
PERHAPS = "?"


@dataclass(frozen=True)
class Trace:
    """What one run has left on one host."""

    planned: frozenset[str] = frozenset()
    # The topics of its turns there, and of those that ended well.
    tried: frozenset[str] = frozenset()
    done: frozenset[str] = frozenset()
    in_place: frozenset[str] = frozenset()
    open: bool = False
    wrote: bool = False
    recorded: bool = False

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Trace:
        planned, tried, done, in_place = (
            frozenset(texts(given.get(key))) for key in ("planned", "tried", "done", "in_place")
        )
        return cls(planned, tried, done, in_place, *(bool(given.get(key)) for key in ("open", "wrote", "recorded")))


Histories = Mapping[str, Dict[str, Trace]]
_NOTHING = Trace()


def all_runs(histories: Histories) -> list[str]:
    return sorted({run for history in histories.values() for run in history if not run.endswith(UNDO_SUFFIX)})


def together(histories: Histories, run: str) -> list[str]:
    """A run, the failed runs that it went on with, and those that went on with it. Oldest first."""
    links = [{earlier, later} for earlier in all_runs(histories) for later in _successors(histories, earlier)]
    group = {run}
    while any(link & group and link - group for link in links):
        group = group.union(*(link for link in links if link & group))
    return sorted(group)


def unfinished(histories: Histories) -> list[str]:
    """The runs that planned a turn which neither they nor a later run have taken."""
    return [
        run
        for run in all_runs(histories)
        for host, topics in _gaps(histories, run)
        if not any(later > run and trace.done & topics for later, trace in histories[host].items())
    ]


def states(histories: Histories, hosts: Collection[str], runs: Collection[str]) -> list[str]:
    """A sentence for each state that these runs have left, with the hosts that are in it."""
    hosts_in: dict[str, list[str]] = {}
    for host in hosts:
        hosts_in.setdefault(_state(histories[host], runs) if host in histories else "unknown", []).append(host)
    return [f"{some(names)}: {state}." for state, names in hosts_in.items()]


def keepers(histories: Histories, runs: Collection[str]) -> list[str]:
    """The hosts on which a file of these runs is in place."""
    return [host for host, history in histories.items() if any(history.get(run, _NOTHING).in_place for run in runs)]


def _state(history: Mapping[str, Trace], runs: Collection[str]) -> str:
    parts = []
    for run, trace in ((run, history[run]) for run in sorted(runs) if run in history):
        names = some(sorted({printable(os.path.basename(path)) for path in trace.in_place}), 3)
        if trace.in_place:
            parts.append(f"keeps {counted(len(trace.in_place), 'file')} of run {run} ({names})")
        if trace.open:
            parts.append(f"has a turn of run {run} that the next run must finish")
    undone = any(history[run].wrote for run in runs if run in history)
    return ", and ".join(parts) or ("has its old files back" if undone else "no file was changed")


def _gaps(histories: Histories, run: str) -> Iterator[tuple[str, frozenset[str]]]:
    """The hosts on which a run was to do something and did not, with what it was about."""
    traces = [history[run] for history in histories.values() if run in history]
    topics = frozenset().union(*(trace.tried for trace in traces))
    failed = any(trace.tried - trace.done for trace in traces)
    planned = {host.lstrip(PERHAPS) if failed else host for trace in traces for host in trace.planned}
    for host in sorted(planned.intersection(histories)):
        history = histories[host]
        pruned = len(history) >= KEEP_RUNS and min(history) > run
        if topics and not pruned and not history.get(run, _NOTHING).done:
            yield host, topics


def _successors(histories: Histories, run: str) -> Iterator[str]:
    """Whichever tried to fill its gaps, up to the one that did. A rollback ends the search."""
    later = sorted({each for history in histories.values() for each in history if each > run})
    later = later[: next((index for index, each in enumerate(later) if each.endswith(UNDO_SUFFIX)), None)]
    for host, topics in _gaps(histories, run):
        for each in later:
            trace = histories[host].get(each, _NOTHING)
            if trace.tried & topics:
                yield each
            if trace.done & topics:
                break
    own, following = ([history.get(each, _NOTHING) for history in histories.values()] for each in [run, *later, ""][:2])
    left_to_record = any(CONFIG_MAP in trace.planned for trace in own) and not any(trace.recorded for trace in own)
    if left_to_record and any(trace.recorded for trace in following) and not any(trace.wrote for trace in following):
        yield later[0]
