"""A roll: ask each host what its turn would do (the survey), make the plan, take the turns, and verify the result.

The changes have been staged by then: written to each host's state folder, where no component reads them.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Iterable, Mapping, Sequence

from ...module_utils.config.components import KUBELET
from ...module_utils.engine.outcome import Survey
from ...module_utils.engine.reload import RELOAD
from ...module_utils.errors import Day2Error
from ...module_utils.records import Json, record
from ..driver.operation import Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Reports
from ..settings.rollout import Restart, Rollout
from . import kubelets, master_copies, order, plan_file, preconditions, records, shared, turns
from .drains import Drainer, Nodes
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
    may_start_without_quorum: bool = False
    # Whether to verify all components on all hosts afterwards, and not only the restarted ones.
    requires_all_healthy: bool = False
    may_undo_kubelet: bool = True
    # FORWARD, or BACK for a rollback, which an earlier failure in the play must not halt.
    direction: str = order.FORWARD
    # The playbook whose next run lifts the cordons of this one, if it is killed.
    drains_for: str = KUBELET
    # Whether to reload certificates where that is possible, whatever day2_restart_policy is.
    prefers_reload: bool = False

    @property
    def turn_options(self) -> Json:
        return {"restart_policy": RELOAD} if self.prefers_reload else {}


@dataclass
class Roll:
    """A planned roll. `prepare` makes it."""

    rules: Rules
    pending: PendingByHost
    plan: Plan
    # The hosts that leave their turn to the Ansible handler `day2 restart`.
    deferred: list[str] = field(default_factory=list)
    # Once it has been carried out: the reports of its turns.
    turn_reports: Reports = field(default_factory=dict)

    def kubelet_reports(self, run: Run) -> dict[str, Json | None]:
        """Return each kubelet's settings, or None if its restart is still outstanding."""
        waiting = {*self.deferred, *run.outcome.errors, *(turn.host for turn in self.plan.turns)} - set(
            self.turn_reports
        )
        # `lasting` has, by component, the settings that must be recorded to outlast an upgrade.
        reports = {host: each.lasting[KUBELET] for host, each in self.pending.items() if KUBELET in each.lasting}
        return {host: None if host in waiting else report for host, report in reports.items()}


def roll_and_record(
    run: Run, pending: PendingByHost, rules: Rules | None = None, fail_if_unrecorded: bool = True
) -> Roll:
    """Show the plan, take the turns, and then record the hosts' settings in kubeadm-config."""
    roll = prepare(run, pending, rules or Rules())
    if roll.plan.turns:
        run.show_plan(plan_lines(roll.plan))
    carry_out(run, roll)
    record_after(run, roll, fail_if_unrecorded)
    return roll


def prepare(run: Run, pending: PendingByHost, rules: Rules, name: str = "", is_preview: bool = False) -> Roll:
    """Ask the hosts what their turns would do, and put the turns in order. No host is changed.

    With `is_preview`, the pending work was staged in check mode. In the plan file, a later roll with the same `name`
    replaces this one.
    """
    settings = run.settings(Rollout)
    pending = {host: pending[host] for host in run.active(pending)}
    for host, work in pending.items():
        work.force |= rules.may_force and settings[host].force
    if not is_preview:
        shared.add_deferred(run, pending)
        preconditions.check(run, pending, rules.requires_all_healthy)
    surveys, to_drain = _survey(run, pending, rules, is_staged=not (run.check_mode or is_preview))
    deferred = [host for host, each in surveys.items() if each.changed and rules.may_defer and settings[host].defer]
    # etcd and control-plane hosts come first.
    due = {
        host: surveys[host]
        for host in (*run.active(run.inventory.etcd_and_control_plane), *run.hosts)
        if host in surveys
    }
    due = {host: each for host, each in due.items() if host not in deferred}
    wants_canary = any(each.canary for each in settings.values()) and not shared.has_had_canary(run)
    plan = plan_for(
        due, set(due) - set(run.inventory.etcd_and_control_plane), rules.may_start_without_quorum, wants_canary
    )
    plan = kubelets.with_drains(run, plan, to_drain, rules.drains_for)
    path = next((each.plan_file for each in settings.values() if each.plan_file), "")
    run.once(plan_file.add, shared.name_roll(run, name), [plan_file.entry(each) for each in plan.turns], path)
    return Roll(rules, pending, plan, deferred)


def carry_out(run: Run, roll: Roll) -> None:
    """Take the turns of a planned roll, and prove that everything works."""
    rules, planned = roll.rules, run.active(turn.host for turn in roll.plan.turns)
    for host, work in roll.pending.items():
        run.outcome.renewed[host] = list(dict.fromkeys([*run.outcome.renewed.get(host, []), *work.staged]))
    run.outcome.deferred = list(dict.fromkeys([*run.outcome.deferred, *roll.deferred]))
    shared.defer(run, {host: roll.pending[host] for host in roll.deferred})
    run.once(records.forget, [*planned, *roll.deferred])
    planned_hosts = shared.note_planned(run, roll.plan, roll.pending)
    restarted: dict[str, list[str]] = {}
    if planned:
        _require_no_failure(run, rules, planned[0])
        run.outcome.has_turns = True
        if roll.plan.revive and not run.check_mode:
            restarted = _revive(run)
        Drainer(rules.drains_for, run.first(Rollout).drain).lift_leftovers(run, roll.plan.leftovers)
        roll.turn_reports = turns.take_all(run, _host_turns(run, roll, planned_hosts))
    for host, report in roll.turn_reports.items():
        restarted[host] = [*restarted.get(host, []), *report["restarted"]]
        if roll.pending[host].undo_run:
            roll.pending[host].lasting.update(report.get("lasting", {}))
    if not run.check_mode:
        _prove(run, roll, restarted)
    # Kubespray would otherwise put back the old certificates from its copies on the first etcd host.
    master_copies.refresh(
        run, shared.etcd_files(run, roll.pending, leaving_out=roll.deferred), _tolerance_after_turns(run)
    )


def record_after(run: Run, roll: Roll, fail_if_unrecorded: bool = True) -> None:
    is_rollback = roll.rules.direction == order.BACK
    records.record(
        run, roll.pending, is_required=fail_if_unrecorded, is_rollback=is_rollback, leaving_out=roll.deferred
    )


def pending_for(run: Run, hosts: Iterable[str], components: Sequence[str] | None = None) -> PendingByHost:
    """Return empty pending work for these hosts. `components` defaults to those that the operation may restart."""
    allowed = (run.operation.restarts or ()) if components is None else components
    return {host: Pending(components=list(allowed)) for host in run.active(hosts)}


def _survey(run: Run, pending: PendingByHost, rules: Rules, is_staged: bool) -> tuple[dict[str, Survey], Nodes]:
    """Return each host's survey, and the nodes that must be drained for their turn."""
    restart, settings, calls = run.settings(Restart), run.settings(Rollout), {}
    # A preview gets a staging id of its own, so that it ignores what this run has staged for an earlier roll.
    stage_id = run.id if is_staged or run.check_mode else f"{run.id}-preview"
    for host in run.active(pending):
        work = pending[host]
        if work.may_need_turn() or rules.requires_all_healthy:
            from_controller = {
                "expects_drain": settings[host].expects_drain,
                "has_hook": bool(settings[host].before_turn),
                "may_drain": run.keeps_lockstep,
            }
            options = {
                **restart[host].options(),
                **rules.turn_options,
                **work.turn_options(stage_id, is_staged),
                "controller": from_controller,
            }
            options.update(survey=True, parallel=host not in run.inventory.etcd_and_control_plane)
            # Only a rollback shows its diff here. Other changes have shown theirs when they were staged.
            calls[host] = Call("component_restart", options, preview=True, shape=SURVEY, has_diff=bool(work.undo_run))
    surveys, answers = {}, run.call("Find what each turn would do, and refuse what would break", calls)
    for host, answer in answers.items():
        survey = record(Survey, answer)
        why = survey.why if is_staged else {**survey.why, **pending[host].staged}
        surveys[host] = replace(survey, why=why, changed=bool(answer["would_change"] or why))
    asked = {host: answer["node_name"] for host, answer in answers.items() if pending[host].needs_drain}
    return surveys, {**kubelets.nodes_to_drain(run, answers), **asked}


def _require_no_failure(run: Run, rules: Rules, first: str) -> None:
    """Refuse if a roll of this play has failed, or if this role has failed in an earlier `serial` batch."""
    failed_on = run.once(order.halted_on, rules.direction)
    if failed_on:
        raise Day2Error(f"Halted: an earlier roll of this play failed on {failed_on}, so {first} was not touched.")
    shared.require_role_goes_on(run)


def _host_turns(run: Run, roll: Roll, planned_hosts: list[str]) -> dict[str, turns.HostTurn]:
    """Return each host's turn. Its undo journal notes `planned_hosts`, to tell later whether the run was finished."""
    restart, settings, host_turns = run.settings(Restart), run.settings(Rollout), {}
    # A host may have dropped out since the plan was made.
    planned = [turn for turn in roll.plan.turns if turn.host in settings]
    alone = [turn.host for turn in planned if not turn.in_batch]
    canary = next((each.canary for each in settings.values() if each.canary), None)
    for turn in planned:
        host = turn.host
        from_controller = {
            "planned": [] if turn.in_batch else planned_hosts,
            "canary": canary if turn.is_canary else None,
            "has_hook": bool(settings[host].before_turn),
            "may_drain": run.keeps_lockstep,
            "is_surveyed": True,
            "is_recovery": roll.rules.may_start_without_quorum,
        }
        options = {**restart[host].options(), **roll.pending[host].turn_options(run.id, not run.check_mode)}
        options.update(roll.rules.turn_options, parallel=turn.in_batch, controller=from_controller)
        label = "" if turn.in_batch else f"turn {alone.index(host) + 1} of {len(alone)}"
        call = Call("component_restart", options, shape=SURVEY, has_diff=False)
        host_turns[host] = turns.HostTurn(
            turn, call, roll.rules.direction, settings[host], label, roll.rules.may_undo_kubelet, roll.rules.drains_for
        )
    return host_turns


def _revive(run: Run) -> dict[str, list[str]]:
    """Install the staged files and start what is down, on all hosts together. Return the components that were started.

    etcd serves nothing until a majority runs, so turns cannot do this.
    """
    hosts = run.active(run.inventory.etcd_and_control_plane)
    run.call("Install on all hosts", dict.fromkeys(hosts, Call("revive", {"step": "install", "stage_id": run.id})))
    answers = run.call("Start what is down", dict.fromkeys(run.active(hosts), Call("revive", {"step": "start"})))
    started = {host: answer["restarted"] for host, answer in answers.items()}
    for host, names in started.items():
        run.outcome.restarted.setdefault(host, []).extend(names)
        run.outcome.note_done(host, f"installed what was due, and started {', '.join(names) or 'nothing'}")
    run.outcome.wrote = True
    restart = run.settings(Restart)
    waits = {host: Call("prove", restart[host].options("timeout")) for host in run.active(hosts)}
    run.call("Wait for etcd and the control plane", waits)
    return started


def _prove(run: Run, roll: Roll, restarted: Mapping[str, list[str]]) -> None:
    restart, requires_all_healthy, calls = run.settings(Restart), roll.rules.requires_all_healthy, {}
    surveys = {turn.host: turn.survey for turn in roll.plan.turns}
    for host in run.active(roll.pending):
        if requires_all_healthy or restarted.get(host):
            survey = surveys.get(host, Survey())
            # Skip the components that were already down and were not restarted.
            ignore = [] if requires_all_healthy else sorted(set(survey.down) - set(survey.restarted))
            node_lease = requires_all_healthy or KUBELET in restarted[host]
            calls[host] = Call("prove", {"timeout": restart[host].timeout, "ignore": ignore, "node_lease": node_lease})
    run.call("Prove that everything works", calls, tolerate=_tolerance_after_turns(run))


def _tolerance_after_turns(run: Run) -> Tolerate | None:
    """Once the turns are over, one host's failure must not keep the others from being recorded in kubeadm-config."""
    return None if run.operation.needs_lockstep else Tolerate.ANYTHING
