"""Take the turns of a plan: the user's hooks, the restart, and for a kubelet its proof and its undo."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Collection, Mapping, NamedTuple, Sequence

from ...module_utils.config.components import APISERVER, KUBELET
from ...module_utils.engine.outcome import Survey
from ...module_utils.records import Json, record
from ..driver.operation import Tolerate
from ..driver.run import Run, Stopped
from ..driver.steps import Branch, Call, Link, Reports, has_failed
from ..settings.rollout import Restart, Rollout
from . import kubelets, order, plan_file
from .drains import Drainer, batch_size
from .hooks import run_hook
from .plan import Turn
from .plan_text import describe_turn


@dataclass(frozen=True)
class HostTurn:
    """One host's turn, as work."""

    turn: Turn
    call: Call
    # The roll that it belongs to, for `order`.
    roll: str
    settings: Rollout
    # Such as "turn 2 of 3". A worker in a batch has none.
    label: str = ""
    # Whether a kubelet that fails its proof gets its old configuration back.
    may_undo: bool = True
    drains_for: str = KUBELET

    def __call__(self, link: Link) -> Json:
        return order.take_turn(link, self.roll, functools.partial(self._take, link), self.turn.in_batch)

    def _take(self, link: Link) -> Json:
        host = self.turn.host
        if self.label and not link.check_mode:
            order.wait_for_pause(link, host)
            link.say([f"{host}: {self.label}: {describe_turn(self.turn.survey)}"])
        link.activity = f"{host}: {self.label or 'in its turn'}"
        report = link.call(self.call)
        if report.get("unreachable"):
            return {**report, "msg": f"{report['msg']} {order.GOES_ON}"}
        if not report.get("failed"):
            link.say([f"{host}: {report.get('msg')}"])
            pauses = self.settings.always_pauses or APISERVER in report["restarted"]
            if self.label and not link.check_mode:
                order.begin_pause(link, self.settings.pause if pauses else 0)
        return report


def take_all(run: Run, turns: Mapping[str, HostTurn]) -> Reports:
    """Take the turns in their order, and return the reports of those that have ended well."""
    workers = [host for host, each in turns.items() if each.turn.in_batch]
    alone = [host for host, each in turns.items() if not each.turn.in_batch]
    branches = [Branch(host, [host], functools.partial(_take_batch, [turns[host]])) for host in alone]
    # Hooks and a kubelet's proof must end before the next batch begins. Otherwise a worker begins when another ends.
    has_steps = any(each.settings.has_hooks or each.turn.survey.changes.get(KUBELET) for each in turns.values())
    size = (turns[workers[0]].settings.worker_batch if workers and has_steps else 0) or len(workers) or 1
    for number, start in enumerate(range(0, len(workers), size), 1):
        hosts = workers[start : start + size]
        steps = functools.partial(_take_batch, [turns[host] for host in hosts])
        branches.append(Branch(f"the workers of batch {number}", hosts, steps, is_ordered=False))
    values = run.one_after_another("Give each host its turn", branches)
    return {host: report for reports in values for host, report in reports.items()}


def _take_batch(batch: Sequence[HostTurn], run: Run) -> Reports:
    """Take one host's turn, or those of a batch of workers, between the user's hooks."""
    turns, first = {each.turn.host: each for each in batch}, batch[0]
    entries = {host: plan_file.entry(each.turn) for host, each in turns.items()}
    if first.label and first.settings.before_turn and not run.check_mode:
        run.once(order.wait_for_pause, first.turn.host)
    before = {host: each.settings.before_turn for host, each in turns.items()}
    run.fail(run_hook(run, "day2_before_turn", before, entries), Tolerate.ANYTHING)

    taken: Reports = {}
    halting = list(run.outcome.errors)
    waiting = run.hosts
    while waiting:
        group = _take_group(run, {host: turns[host] for host in waiting})
        taken.update(group.taken)
        halting += group.halting
        waiting = [] if halting else [host for host in waiting if host not in group.hosts]

    failed = {host: host in run.outcome.errors or host not in taken for host in turns}
    after = {host: each.settings.after_turn for host, each in turns.items()}
    run.fail(run_hook(run, "day2_after_turn", after, entries, failed), Tolerate.ANYTHING)
    if first.label and first.settings.after_turn and not run.check_mode:
        run.once(order.begin_pause)

    halting += [host for host in run.outcome.errors if first.label or turns[host].settings.has_hooks]
    if halting:
        run.once(order.halt, first.roll, halting[0])
        raise Stopped
    return taken


class _Group(NamedTuple):
    hosts: Collection[str]
    # The reports of the turns that have ended well, and the hosts whose failure stops the roll.
    taken: Reports
    halting: list[str]


def _take_group(run: Run, turns: Mapping[str, HostTurn]) -> _Group:
    """Take as many of these turns together as their drains allow. With no drain, that is all of them."""
    first = next(iter(turns.values()))
    drainer = Drainer(first.drains_for, first.settings.drain)
    nodes = {host: each.turn.node for host, each in turns.items() if each.turn.node and not run.check_mode}
    if nodes:
        nodes = dict(list(nodes.items())[: batch_size(run.inventory, first.settings.worker_batch)])
        answer = drainer.drain(run, first.turn.host, nodes)
        if has_failed(answer):
            failed = answer.get("hosts") or [first.turn.host]
            run.fail(dict.fromkeys(failed, str(answer["msg"])), Tolerate.ANYTHING)
            return _Group(turns, {}, failed)
        nodes = {host: nodes[host] for host in answer["evicted"]}
        turns = {host: each for host, each in turns.items() if host in nodes or not each.turn.node}

    title = f"Gate, install, restart and prove {first.turn.host if first.label else 'a batch of workers'}"
    reports = run.attempt(title, turns, first.settings.worker_batch)
    taken = run.require(
        {host: each for host, each in reports.items() if not _was_held_back(each, reports)}, Tolerate.ANYTHING
    )
    for host, report in taken.items():
        _note_taken(run, host, report)
    unproved = {} if run.check_mode else _prove_kubelets(run, turns, taken)
    run.fail(unproved, Tolerate.ANYTHING)
    run.fail(drainer.release(run, first.turn.host, nodes), Tolerate.ANYTHING)
    # A worker that has failed without changing anything holds up no other.
    failed = [host for host in turns if host in run.outcome.errors]
    return _Group(turns, taken, [each for each in failed if each in {*unproved, *nodes} or _halts(reports[each])])


def _note_taken(run: Run, host: str, report: Json) -> None:
    run.outcome.restarted.setdefault(host, []).extend(report["restarted"])
    run.outcome.wrote |= bool(report.get("backup"))
    run.outcome.note_done(host, describe_turn(record(Survey, report), past=True))


def _prove_kubelets(run: Run, turns: Mapping[str, HostTurn], taken: Reports) -> dict[str, str]:
    """Prove each kubelet that has a new configuration, and undo those that fail. Return their errors."""
    changed = {
        host: report["lasting"][KUBELET]
        for host, report in taken.items()
        if KUBELET in report.get("lasting", {}) and KUBELET in report["restarted"]
        if not turns[host].call.options["undo_run"]
    }
    errors = kubelets.prove_after_turn(run, changed)
    restart = run.settings(Restart)
    undoes = {host: _undo_of_kubelet(run, restart[host]) for host in errors if _can_undo(turns[host], taken[host])}
    undone = run.attempt("Undo the kubelet's change, and no other", undoes, throttle=1)
    for host, report in undone.items():
        if report.get("changed") and not has_failed(report):
            run.outcome.note_done(host, "undid the kubelet's change")
    return {host: f"{error} {_state_of_kubelet(host, undone.get(host))}" for host, error in errors.items()}


def _can_undo(turn: HostTurn, report: Json) -> bool:
    return turn.may_undo and bool(report.get("backup"))


def _undo_of_kubelet(run: Run, restart: Restart) -> Call:
    options = {"components": [], "undo_run": run.id, "undo_component": KUBELET}
    return Call("component_restart", {**restart.options("timeout", "allow_unsafe_flags", "api_servers"), **options})


def _state_of_kubelet(host: str, undo: Json | None) -> str:
    if undo and undo.get("changed") and not has_failed(undo):
        state = f"The kubelet's change was rolled back on {host}. All else that this run has changed stays"
    elif undo and has_failed(undo):
        state = f"Undoing the kubelet's change failed too: {str(undo.get('msg')).rstrip('. ')}. It stays on {host}"
    else:
        state = f"The kubelet's change stays on {host}"
    return f"{state}, and no later turn is taken. Correct the cause, then run again."


def _was_held_back(report: Json, reports: Reports) -> bool:
    """Whether a worker has not begun because another of its batch has failed. That is no error of its own."""
    return bool(report.get("halted")) and any(_halts(each) and not each.get("halted") for each in reports.values())


def _halts(report: Json) -> bool:
    return bool(report.get("halted") or (report.get("failed") and report.get("changed")))
