"""Which runs belong together, and what each has left on which host. Pure functions of the hosts' journals."""

from __future__ import annotations

import os
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Collection, Dict, Iterator, Mapping

from ...module_utils.config.secrets import texts
from ...module_utils.node.history import RESTORE
from ...module_utils.node.journal import UNDO_SUFFIX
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
    # Whether its staged files or flags were left waiting there.
    staged: bool = False
    # The playbook, if it is one that cannot be undone.
    irreversible: str = ""

    @property
    def acted(self) -> bool:
        return bool(self.wrote or self.recorded or self.irreversible)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Trace:
        planned, tried, done, in_place = (
            frozenset(texts(given.get(key))) for key in ("planned", "tried", "done", "in_place")
        )
        is_open, wrote, recorded, staged = (bool(given.get(key)) for key in ("open", "wrote", "recorded", "staged"))
        playbook = printable(str(given.get("irreversible") or ""))
        return cls(planned, tried, done, in_place, is_open, wrote, recorded, staged, playbook)


Histories = Mapping[str, Dict[str, Trace]]
_NOTHING = Trace()


def all_runs(histories: Histories) -> list[str]:
    """The runs that changed something, oldest first and without the rollbacks."""
    return [run for run in _acted(histories) if not run.endswith(UNDO_SUFFIX)]


def irreversible(histories: Histories, run: str) -> str:
    """The run's playbook if it cannot be undone, or else nothing."""
    return max((history.get(run, _NOTHING).irreversible for history in histories.values()), default="")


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


def _acted(histories: Histories) -> list[str]:
    return sorted({run for history in histories.values() for run, trace in history.items() if trace.acted})


def _state(history: Mapping[str, Trace], runs: Collection[str]) -> str:
    parts = []
    for run, trace in ((run, history[run]) for run in sorted(runs) if run in history):
        names = some(sorted({printable(os.path.basename(path)) for path in trace.in_place}), 3)
        files = counted(len(trace.in_place), "file")
        if trace.in_place and run.endswith(UNDO_SUFFIX):
            parts.append(f"has had {files} put back ({names})")
        elif trace.in_place:
            parts.append(f"keeps {files} of run {run} ({names})")
        if trace.open:
            parts.append(f"has a turn of run {run} that the next run must finish")
    undone = any(history[run].wrote for run in runs if run in history)
    return ", and ".join(parts) or ("has its old files back" if undone else "no file was changed")


def _gaps(histories: Histories, run: str) -> Iterator[tuple[str, frozenset[str]]]:
    """The hosts that show that a run did not finish there, with what it was about.

    That is a turn that did not end well, or work that was staged and never got its turn. A host that knows nothing of
    the run shows neither: it may have been reinstalled, or have pruned its journal.
    """
    traces = [history[run] for history in histories.values() if run in history]
    topics = frozenset().union(*(trace.tried for trace in traces))
    failed = any(trace.tried - trace.done for trace in traces)
    planned = {host.lstrip(PERHAPS) if failed else host for trace in traces for host in trace.planned}
    for host in sorted(planned.intersection(histories)):
        trace = histories[host].get(run, _NOTHING)
        if topics and (trace.tried or trace.staged) and not trace.done:
            yield host, topics


def _successors(histories: Histories, run: str) -> Iterator[str]:
    """Whichever tried to fill its gaps, up to the one that did. A rollback or a restore ends the search."""
    later = list(
        takewhile(
            lambda each: not each.endswith(UNDO_SUFFIX) and irreversible(histories, each) != RESTORE,
            (each for each in _acted(histories) if each > run),
        )
    )
    for host, topics in _gaps(histories, run):
        for each in later:
            trace = histories[host].get(each, _NOTHING)
            if trace.tried & topics:
                yield each
            if trace.done & topics:
                break
    if later and _records_for(histories, later[0], run):
        yield later[0]


def _records_for(histories: Histories, later: str, run: str) -> bool:
    """Whether the later run did nothing but record in kubeadm-config what this one had set out to, and had not."""
    own, following = (
        {host: history.get(each, _NOTHING) for host, history in histories.items()} for each in (run, later)
    )
    planned = {host for trace in own.values() for host in trace.planned}
    recorders = {host for host, trace in following.items() if trace.recorded}
    if CONFIG_MAP not in planned or not recorders or any(trace.wrote for trace in following.values()):
        return False
    # The note of a record lies on one host. Only a host that remembers the run can say that it has none.
    remembered = all(own[host].acted for host in (planned | recorders).intersection(histories))
    return remembered and not any(trace.recorded for trace in own.values())
