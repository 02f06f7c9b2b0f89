"""A roll: survey the hosts, make the plan, take the turns, and prove the result."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Iterable, Mapping, Sequence

from ...module_utils.config.components import KUBELET
from ...module_utils.engine.outcome import Survey
from ...module_utils.errors import Day2Error
from ...module_utils.records import Json, record
from ..driver.operation import Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Reports
from ..settings.rollout import Restart, Rollout
from . import master_copies, order, plan_file, preconditions, records, shared, turns
from .pending import Pending, PendingByHost
from .plan import SURVEY, Plan, plan_for
from .plan_text import plan_lines


@dataclass(frozen=True)
class Rules:
    """How one operation's roll differs from the usual."""

    # Whether day2_force_restart and day2_defer_restart apply.
    may_force: bool = True
    may_defer: bool = True
    # Whether to start what is down on all hosts together, if etcd has no quorum.
    may_revive: bool = False
    # Whether every host must end up healthy, and not only what the roll has restarted.
    proves_all: bool = False
    may_undo_kubelet: bool = True
    direction: str = order.FORWARD


@dataclass
class Roll:
    """A planned roll. `prepare` makes it."""

    rules: Rules
    pending: PendingByHost
    plan: Plan
    # The hosts that leave their turn to the handler.
    deferred: list[str] = field(default_factory=list)
    # Once it has been carried out: the reports of its turns.
    taken: Reports = field(default_factory=dict)

    def kubelet_reports(self, run: Run) -> dict[str, Json | None]:
        """Return what each kubelet runs with. It is None for a host that has not had the turn that it needs."""
        waiting = {*self.deferred, *run.outcome.errors, *(turn.host for turn in self.plan.turns)} - set(self.taken)
        having = {host: each.lasting[KUBELET] for host, each in self.pending.items() if KUBELET in each.lasting}
        return {host: None if host in waiting else report for host, report in having.items()}


def roll_and_record(run: Run, pending: PendingByHost, rules: Rules | None = None, must_record: bool = True) -> Roll:
    """Roll what is pending, with its plan first, and then record the outcome in kubeadm-config."""
    roll = prepare(run, pending, rules or Rules())
    if roll.plan.turns:
        run.show_plan(plan_lines(roll.plan))
    carry_out(run, roll)
    record_after(run, roll, must_record)
    return roll


def prepare(run: Run, pending: PendingByHost, rules: Rules, name: str = "", is_preview: bool = False) -> Roll:
    """Ask the hosts what their turns would do, and put the turns in order. Nothing is changed.

    With `is_preview`, the pending work was staged in check mode. A later roll of the same `name` takes its place.
    """
    settings = run.settings(Rollout)
    pending = {host: pending[host] for host in run.among(pending)}
    for host, own in pending.items():
        own.force |= rules.may_force and settings[host].force
    if not is_preview:
        shared.add_deferred(run, pending)
        preconditions.check(run, pending, rules.proves_all)
    surveys = _survey(run, pending, rules, is_staged=not (run.check_mode or is_preview))
    deferred = [host for host, each in surveys.items() if each.changed and rules.may_defer and settings[host].defer]
    due = {host: surveys[host] for host in (*run.among(run.inventory.trusted), *run.hosts) if host in surveys}
    due = {host: each for host, each in due.items() if host not in deferred}
    wants_canary = any(each.canary for each in settings.values()) and not shared.has_had_canary(run)
    plan = plan_for(due, set(due) - set(run.inventory.trusted), rules.may_revive, wants_canary)
    path = next((each.plan_file for each in settings.values() if each.plan_file), "")
    run.once(plan_file.add, shared.name_roll(run, name), plan.turns, path)
    return Roll(rules, pending, plan, deferred)


def carry_out(run: Run, roll: Roll) -> None:
    """Take the turns of a planned roll, and prove that everything works."""
    rules, planned = roll.rules, run.among(turn.host for turn in roll.plan.turns)
    for host, own in roll.pending.items():
        run.outcome.renewed[host] = list(dict.fromkeys([*run.outcome.renewed.get(host, []), *own.staged]))
    run.outcome.deferred = list(dict.fromkeys([*run.outcome.deferred, *roll.deferred]))
    shared.defer(run, {host: roll.pending[host] for host in roll.deferred})
    run.once(records.forget, [*planned, *roll.deferred])
    others = shared.note_planned(run, roll.plan, roll.pending)
    restarted: dict[str, list[str]] = {}
    if planned:
        _require_no_failure(run, rules, planned[0])
        run.outcome.has_turns = True
        if roll.plan.revive and not run.check_mode:
            restarted = _revive(run)
        roll.taken = turns.take_all(run, _host_turns(run, roll, others))
    for host, report in roll.taken.items():
        restarted[host] = [*restarted.get(host, []), *report["restarted"]]
        if roll.pending[host].undo_run:
            roll.pending[host].lasting.update(report.get("lasting", {}))
    if not run.check_mode:
        _prove(run, roll, restarted)
    master_copies.refresh(run, shared.etcd_files(run, roll.pending, leaving_out=roll.deferred), _after_turns(run))


def record_after(run: Run, roll: Roll, must_record: bool = True) -> None:
    is_rollback = roll.rules.direction == order.BACK
    records.record(run, roll.pending, is_required=must_record, is_rollback=is_rollback, leaving_out=roll.deferred)


def pending_for(run: Run, hosts: Iterable[str], components: Sequence[str] | None = None) -> PendingByHost:
    """Return empty pending work for these hosts. Their turns may restart these components, or else the operation's."""
    allowed = (run.operation.restarts or ()) if components is None else components
    return {host: Pending(components=list(allowed)) for host in run.among(hosts)}


def _survey(run: Run, pending: PendingByHost, rules: Rules, is_staged: bool) -> dict[str, Survey]:
    restart, settings, calls = run.settings(Restart), run.settings(Rollout), {}
    # A preview within a real run must not see what that run has staged for an earlier roll.
    stage_id = run.id if is_staged or run.check_mode else f"{run.id}-preview"
    for host in run.among(pending):
        own = pending[host]
        if own.may_need_turn() or rules.proves_all:
            about = {"expects_drain": settings[host].expects_drain, "has_hook": bool(settings[host].before_turn)}
            options = {**restart[host].options(), **own.turn_options(stage_id, is_staged), "controller": about}
            options.update(survey=True, parallel=host not in run.inventory.trusted)
            # The diff of anything else was shown when it was staged.
            calls[host] = Call("component_restart", options, preview=True, shape=SURVEY, has_diff=bool(own.undo_run))
    surveys = {}
    for host, answer in run.call("Find what each turn would do, and refuse what would break", calls).items():
        survey = record(Survey, answer)
        why = survey.why if is_staged else {**survey.why, **pending[host].staged}
        surveys[host] = replace(survey, why=why, changed=bool(answer["would_change"] or why))
    return surveys


def _require_no_failure(run: Run, rules: Rules, first: str) -> None:
    """Refuse if a roll of this play has failed, or if a host of another batch has stopped this role."""
    failed_on = run.once(order.halted_on, rules.direction)
    if failed_on:
        raise Day2Error(f"Halted: an earlier roll of this play failed on {failed_on}, so {first} was not touched.")
    shared.require_role_goes_on(run)


def _host_turns(run: Run, roll: Roll, others: list[str]) -> dict[str, turns.HostTurn]:
    """`others` are all hosts that are to get a turn. Each journal notes them, to tell later whether the run ended."""
    restart, settings, found = run.settings(Restart), run.settings(Rollout), {}
    # A host may have dropped out since the plan was made.
    planned = [turn for turn in roll.plan.turns if turn.host in settings]
    alone = [turn.host for turn in planned if not turn.in_batch]
    canary = next((each.canary for each in settings.values() if each.canary), None)
    for turn in planned:
        host = turn.host
        about = {
            "planned": [] if turn.in_batch else others,
            "canary": canary if turn.is_canary else None,
            "has_hook": bool(settings[host].before_turn),
        }
        options = {**restart[host].options(), **roll.pending[host].turn_options(run.id, not run.check_mode)}
        options.update(parallel=turn.in_batch, controller=about)
        place = "" if turn.in_batch else f"turn {alone.index(host) + 1} of {len(alone)}"
        call = Call("component_restart", options, shape=SURVEY, has_diff=False)
        found[host] = turns.HostTurn(
            turn, call, roll.rules.direction, settings[host], place, roll.rules.may_undo_kubelet
        )
    return found


def _revive(run: Run) -> dict[str, list[str]]:
    """Install and start on all hosts together, since etcd serves nothing until a majority runs. Return what started."""
    hosts = run.among(run.inventory.trusted)
    run.call("Install on all hosts", dict.fromkeys(hosts, Call("revive", {"step": "install", "stage_id": run.id})))
    answers = run.call("Start what is down", dict.fromkeys(run.among(hosts), Call("revive", {"step": "start"})))
    started = {host: answer["restarted"] for host, answer in answers.items()}
    for host, names in started.items():
        run.outcome.restarted.setdefault(host, []).extend(names)
        run.outcome.note_done(host, "installed what was due" + f", and started {', '.join(names)}" * bool(names))
    run.outcome.wrote = True
    restart = run.settings(Restart)
    waits = {host: Call("prove", restart[host].options("timeout")) for host in run.among(hosts)}
    run.call("Wait for etcd and the control plane", waits)
    return started


def _prove(run: Run, roll: Roll, restarted: Mapping[str, list[str]]) -> None:
    restart, proves_all, calls = run.settings(Restart), roll.rules.proves_all, {}
    surveys = {turn.host: turn.survey for turn in roll.plan.turns}
    for host in run.among(roll.pending):
        if proves_all or restarted.get(host):
            survey = surveys.get(host, Survey())
            # What was down before, and has not been restarted, is not this run's to prove.
            ignore = [] if proves_all else sorted(set(survey.down) - set(survey.restarted))
            node_lease = proves_all or KUBELET in restarted[host]
            calls[host] = Call("prove", {"timeout": restart[host].timeout, "ignore": ignore, "node_lease": node_lease})
    run.call("Prove that everything works", calls, tolerate=_after_turns(run))


def _after_turns(run: Run) -> Tolerate | None:
    """Once the turns are over, one host's failure must not keep the others from recording what they run."""
    return None if run.operation.needs_lockstep else Tolerate.ANYTHING
