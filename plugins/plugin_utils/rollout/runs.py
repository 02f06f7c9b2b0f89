"""Work out from the hosts' journals which runs belong together, and what each has left on which host."""

from __future__ import annotations

import os
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Collection, Dict, Iterator, Mapping

from ...module_utils.config.secrets import texts
from ...module_utils.node.history import RESTORE
from ...module_utils.node.journal import UNDO_SUFFIX
from ..report.words import counted, printable, some

# Listed among a run's planned hosts if the run was to record its flags in kubeadm-config. No host can have this name.
CONFIG_MAP = ":kubeadm-config"
# Prefix of a planned host that had not yet reported whether it needs a turn. Such a host counts only if the run failed.
PERHAPS = "?"


@dataclass(frozen=True)
class Trace:
    """What one run has left on one host."""

    planned: frozenset[str] = frozenset()
    # What the run's turns on this host were about (their topics): all turns, and the turns that succeeded.
    tried: frozenset[str] = frozenset()
    done: frozenset[str] = frozenset()
    # The paths of the files that still have the content which the run wrote.
    in_place: frozenset[str] = frozenset()
    # Whether a turn was begun and not finished.
    open: bool = False
    wrote: bool = False
    # Whether the run updated kubeadm-config from this host.
    recorded: bool = False
    # Whether the run staged files or flags on this host that are still pending.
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
    """List the runs that changed something, oldest first and without the rollbacks."""
    return [run for run in _acted(histories) if not run.endswith(UNDO_SUFFIX)]


def irreversible(histories: Histories, run: str) -> str:
    """Return the name of the run's playbook if the run cannot be undone, or else an empty string."""
    return max((history.get(run, _NOTHING).irreversible for history in histories.values()), default="")


def together(histories: Histories, run: str) -> list[str]:
    """List a run, the failed runs that it continued, and the runs that continued it. The oldest comes first."""
    links = [{earlier, later} for earlier in all_runs(histories) for later in _successors(histories, earlier)]
    group = {run}
    while any(link & group and link - group for link in links):
        group = group.union(*(link for link in links if link & group))
    return sorted(group)


def unfinished(histories: Histories) -> list[str]:
    """List the runs that planned a turn which neither they nor a later run have taken."""
    return [
        run
        for run in all_runs(histories)
        for host, topics in _unfinished_hosts(histories, run)
        if not any(later > run and trace.done & topics for later, trace in histories[host].items())
    ]


def states(histories: Histories, hosts: Collection[str], runs: Collection[str]) -> list[str]:
    """Return a sentence for each state that these runs have left, with the hosts that are in that state."""
    hosts_in: dict[str, list[str]] = {}
    for host in hosts:
        hosts_in.setdefault(_state(histories[host], runs) if host in histories else "unknown", []).append(host)
    return [f"{some(names)}: {state}." for state, names in hosts_in.items()]


def keepers(histories: Histories, runs: Collection[str]) -> list[str]:
    """List the hosts that still have a file as one of these runs wrote it."""
    return [host for host, history in histories.items() if any(history.get(run, _NOTHING).in_place for run in runs)]


def _acted(histories: Histories) -> list[str]:
    return sorted({run for history in histories.values() for run, trace in history.items() if trace.acted})


def _state(history: Mapping[str, Trace], runs: Collection[str]) -> str:
    parts = []
    for run in sorted(runs):
        trace = history.get(run, _NOTHING)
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


def _unfinished_hosts(histories: Histories, run: str) -> Iterator[tuple[str, frozenset[str]]]:
    """Yield each host on which a run did not finish, with the run's topics.

    Such a host has a turn that failed, or staged work that never got its turn. A host with no record of the run does
    not count: it may have been reinstalled, or have pruned its journal.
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
    """Yield the later runs that tried to finish this run, up to the one that did.

    A rollback or a restore ends the search.
    """
    later = list(
        takewhile(
            lambda each: not each.endswith(UNDO_SUFFIX) and irreversible(histories, each) != RESTORE,
            (each for each in _acted(histories) if each > run),
        )
    )
    for host, topics in _unfinished_hosts(histories, run):
        for each in later:
            trace = histories[host].get(each, _NOTHING)
            if trace.tried & topics:
                yield each
            if trace.done & topics:
                break
    if later and _only_records_for(histories, later[0], run):
        yield later[0]


def _only_records_for(histories: Histories, later: str, run: str) -> bool:
    """Return whether `later` only made the update of kubeadm-config that `run` had planned and not made."""
    own, following = (
        {host: history.get(each, _NOTHING) for host, history in histories.items()} for each in (run, later)
    )
    planned = {host for trace in own.values() for host in trace.planned}
    recorders = {host for host, trace in following.items() if trace.recorded}
    if CONFIG_MAP not in planned or not recorders or any(trace.wrote for trace in following.values()):
        return False
    # Only one host journals an update of kubeadm-config. A missing entry counts only where the journal has the run.
    remembered = all(own[host].acted for host in (planned | recorders).intersection(histories))
    return remembered and not any(trace.recorded for trace in own.values())
