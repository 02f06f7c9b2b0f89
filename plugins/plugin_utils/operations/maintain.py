"""Drain each host, run the user's tasks on it, reboot it, and prove it."""

from __future__ import annotations

from ...module_utils.cluster import kured
from ...module_utils.config.findings import MAINTAIN
from ...module_utils.errors import Day2Error
from ...module_utils.features.maintenance.note import CLOSED, REBOOTING
from ...module_utils.node import processes
from ...module_utils.records import record
from ..driver.operation import Operation, Tolerate
from ..driver.run import Run, Stopped
from ..driver.steps import Branch, Controller, Reports
from ..maintenance import plan as plans
from ..maintenance.boots import AwaitBoot
from ..maintenance.plan import HostState, Plan
from ..maintenance.plan_text import entry, plan_lines
from ..maintenance.turns import Batch, call_for
from ..phases import everyone
from ..rollout import plan_file, shared
from ..rollout.drains import NO_API, Drainer, Outlook, batch_size
from ..settings.maintenance import Maintenance
from ..settings.rollout import Restart, Rollout

# A reboot that a killed run has ordered takes the host off the network within this many seconds.
_GOES_DOWN_WITHIN = 30
_UNTOUCHED = "No host was touched. Correct that, or leave a host out with --limit, and run again."
_STOPPED = "No later host was touched. Repair the cause, then run again with the same variables to go on from here."


def steps(run: Run) -> None:
    if not run.hosts:
        return
    everyone.require_no_serial(run, MAINTAIN)
    run.outcome.next_step = _UNTOUCHED
    drainer = Drainer(MAINTAIN, run.first(Rollout).drain)
    states = _observe(run, drainer)
    trusted, size = run.inventory.etcd_and_control_plane, batch_size(run.inventory, run.first(Rollout).worker_batch)
    plan = plans.plan_for(run.id, states, run.settings(Maintenance), trusted, size)
    outlook = drainer.foresee(
        run, {each.host: each.state.node for each in plan.turns if each.has_work and each.state.node}
    )
    _require_possible(run, plan, states, outlook)
    batches = _show(run, plan, outlook, drainer)

    run.outcome.next_step = _STOPPED
    away = [each.host for each in plan.turns if each.state.is_away]
    resumed = [each for each in batches if each.hosts[0] in away]
    others = batches[len(resumed) :]
    may_lock_kured = not run.check_mode and (not outlook or outlook.has_kured) and bool(outlook or batches)
    try:
        run.one_after_another("Finish the turns that were cut short", resumed)
        drainer.lift_leftovers(run, {h: n for h, n in outlook.leftovers.items() if h not in away} if outlook else {})
        run.one_after_another("Give each host its turn", others)
    except Stopped:
        if may_lock_kured:
            drainer.unlock_kured(run)
        raise
    if not run.check_mode:
        _close(run, plan, states)
    if may_lock_kured:
        drainer.unlock_kured(run)


def _observe(run: Run, drainer: Drainer) -> dict[str, HostState]:
    """Ask every host where it stands. One that a killed run has sent into a reboot is waited for."""
    wanted = run.settings(Maintenance)

    def ask(hosts: list[str]) -> Reports:
        calls = {host: call_for(run, host, "observe", plans.OBSERVED) for host in hosts}
        return run.attempt("Find what is due, and whether each host would come back", calls)

    reports = ask(run.hosts)
    ordered = [host for host, each in reports.items() if each.get("phase") == REBOOTING and not each["has_rebooted"]]
    if ordered and not run.check_mode:
        waits = {host: AwaitBoot(reports[host]["boot_id"], _GOES_DOWN_WITHIN) for host in ordered}
        run.attempt("Wait for the reboot that an earlier run has ordered", waits)
        reports.update(ask(ordered))
    silent = [host for host, each in reports.items() if each.get("unreachable")]
    if silent and not run.check_mode:
        outlook = drainer.foresee(run, {})
        ours = {*ordered, *(each.get("absent") for each in reports.values()), *(outlook.leftovers if outlook else ())}
        waits = {host: AwaitBoot("", wanted[host].reboot_timeout) for host in silent if host in ours}
        run.attempt("Wait for the host that an earlier run has rebooted", waits)
        reports.update(ask(list(waits)))
    return {host: record(HostState, each) for host, each in run.require(reports).items()}


def _require_possible(run: Run, plan: Plan, states: dict[str, HostState], outlook: Outlook | None) -> None:
    """Refuse, before the first cordon, whatever is known to stop a later turn."""
    working = [each for each in plan.turns if each.has_work]
    is_resumed = any(each.state.is_away for each in plan.turns) or bool(outlook and outlook.leftovers)
    errors = outlook.refusals(may_wait=is_resumed) if outlook else {}
    run.fail({**errors, **plans.refusals(plan, states, run.once(_own_boot_id))}, Tolerate.NOTHING)
    if not outlook and working and not is_resumed:
        raise Day2Error(f"{NO_API}, so no node can be drained. day2.kubeadm.check says what to repair.")
    if not outlook:
        run.warn(f"{NO_API}, so no drain is foreseen, and no cordon of an earlier run is found.")
    elif working and outlook.kured_holders:
        raise Day2Error(f"{kured.refusal_reason(outlook.kured_holders)}.")
    # A host that is away or down keeps the others' gates closed until its own turn.
    members = [each for each in working if each.state.is_member]
    if not is_resumed and not any(each.state.down for each in members):
        run.call("Ask each member's gate", {each.host: call_for(run, each.host, "gate") for each in members})


def _show(run: Run, plan: Plan, outlook: Outlook | None, drainer: Drainer) -> list[Branch]:
    """Print the plan, write its file, and return its batches as branches."""
    forecasts = outlook.forecasts if outlook else {}
    entries = {turn.host: entry(turn, forecasts) for turn in plan.turns}
    run.once(plan_file.add, shared.name_roll(run, ""), list(entries.values()), run.first(Rollout).plan_file)
    if plan.turns:
        run.show_plan(plan_lines(plan, forecasts))
    branches, locks_kured = [], not outlook or outlook.has_kured
    for number, turns in enumerate(plan.batches, 1):
        hosts, label = [turn.host for turn in turns], f"turn {number} of {len(plan.batches)}"
        own = {host: entries[host] for host in hosts}
        batch = Batch(turns, label, plan.round, drainer, own, locks_kured, is_canary=number == 1)
        branches.append(Branch(label, hosts, batch))
    return branches


def _close(run: Run, plan: Plan, states: dict[str, HostState]) -> None:
    """End the round on each host that has a note of it. That also frees the lock of a host that has been removed."""
    taken = {turn.host for turn in plan.turns}
    hosts = [host for host, each in states.items() if host in taken or each.phase != CLOSED or each.absent]
    run.call("Note that the maintenance is over", {host: call_for(run, host, "close") for host in hosts})
    run.outcome.conclusion += [
        f"{host} needs a reboot, since {each.reboot_reason}."
        for host, each in states.items()
        if each.reboot_reason and host not in taken
    ]


def _own_boot_id(_: Controller) -> str:
    return processes.read(processes.BOOT_ID).strip()


OPERATION = Operation(steps, (Maintenance, Restart, Rollout), needs_lockstep=True, tolerates=Tolerate.NOTHING)
