"""Put back what one run changed, with the runs that finished it or that it finished."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils.errors import Day2Error
from .. import host_facts
from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Controller
from ..host_facts import HostFacts
from ..phases import endpoint
from ..rollout import kubelets, order, runs
from ..rollout import roll as rolls
from ..rollout.plan_text import plan_lines
from ..rollout.roll import Rules
from ..settings.base import Settings, variable
from ..settings.rollout import Restart, Rollout
from ..settings.upgrade import IsKubespray
from ..upgrade import going_back


@dataclass(frozen=True)
class Rollback(Settings):
    run: str = variable("day2_rollback_run")


@dataclass
class _Choice:
    """The runs to undo, and what the plan says of them. All batches of a play undo the same runs."""

    runs: list[str] | None = None


def steps(run: Run) -> None:
    if not run.hosts:
        return
    run.call("List the runs that left backups", dict.fromkeys(run.hosts, Call("cert_check", {"paths": []})))
    facts = run.once(lambda controller: {host: controller.state.read(HostFacts, host) for host in run.hosts})
    run.fail({host: _unreadable(host, each) for host, each in facts.items() if each and each.history is None})
    wanted = run.first(Rollback).run
    chosen, lines = run.once(_choose_for_role, run.role, wanted)
    run.outcome.undone_runs = chosen

    histories = {host: facts[host].history or {} for host in run.hosts}
    undo_runs = {host: own_runs(chosen, history) for host, history in histories.items()}
    going_back.undo_kubelets_and_addons(run, histories, undo_runs)
    endpoint.move_back(run, histories, chosen)
    pending = rolls.pending_for(run, run.hosts)
    for host, each in pending.items():
        each.undo_run = undo_runs[host]
    roll = rolls.prepare(run, pending, Rules(may_force=False, may_defer=False, direction=order.BACK))
    if lines or roll.plan.turns:
        run.show_plan([*lines, *plan_lines(roll.plan)])
    rolls.carry_out(run, roll)
    rolls.record_after(run, roll)
    foreseen = {host: each for host, each in roll.kubelet_reports(run).items() if each and run.check_mode}
    kubelets.record(run, foreseen)


def choose(histories: runs.Histories, wanted: str) -> tuple[list[str], list[str]]:
    """Return the runs to undo, oldest first, and what to say of them."""
    known = runs.all_runs(histories)
    if wanted and wanted not in known:
        raise Day2Error(
            f"No host has backups of run {wanted}. Nothing was changed. The runs are: {', '.join(known) or 'none'}."
        )
    if not known:
        return [], ["No run has left backups, so there is nothing to undo."]
    _require_reversible(histories, wanted or known[-1])
    group = going_back.with_whole_upgrade(histories, runs.together(histories, wanted or known[-1]))
    names = f"run {group[0]}" + (f", with {', '.join(group[1:])}, which went on with it" if group[1:] else "")
    hosts = runs.keepers(histories, group)
    if hosts:
        return group, [f"Undoing {names}.", *runs.states(histories, hosts, group)]
    if any(history[each].wrote for history in histories.values() for each in group if each in history):
        return group, [f"No host has a file of {names}: it was already undone, or overtaken. No file is put back."]
    return group, [
        f"Undoing {names}. It changed only kubeadm-config, which follows what the hosts run. To put their files back,"
        " name the run that wrote those in day2_rollback_run."
    ]


def own_runs(chosen: list[str], history: dict[str, runs.Trace]) -> str:
    """Return those of the chosen runs that have changed something on a host, as component_restart takes them."""
    return ",".join(name for name in chosen if name in history and history[name].acted)


def _choose_for_role(controller: Controller, role: str, wanted: str) -> tuple[list[str], list[str]]:
    with controller.state.held(_Choice, role) as choice:
        if choice.runs is not None:
            return choice.runs, []
        histories = host_facts.histories(controller.state, controller.vars["ansible_play_hosts_all"])
        choice.runs, lines = choose(histories, wanted)
        return choice.runs, lines


def _unreadable(host: str, facts: HostFacts) -> str:
    """A host that has answered without its journals may hold the latest run."""
    return f"The journals of {host} cannot be read: {facts.history_error}. Nothing was changed there."


def _require_reversible(histories: runs.Histories, run: str) -> None:
    playbook = runs.irreversible(histories, run)
    if not playbook:
        return
    others = [each for each in runs.all_runs(histories) if not runs.irreversible(histories, each)]
    raise Day2Error(
        f"Run {run} is a {playbook}, and a {playbook} is not undone. Nothing was changed. If it was cut short, run it"
        " again. To go back to other data, run day2.kubeadm.restore with another archive."
        + (f" To undo another run's files, name it in day2_rollback_run: {', '.join(others)}." if others else "")
    )


OPERATION = Operation(
    steps,
    (Rollback, Restart, Rollout, IsKubespray),
    # A turn restarts whatever loads a file that it puts back.
    restarts=(),
    # A worker must not keep a change from being undone.
    tolerates=Tolerate.UNREACHABLE | Tolerate.WORKERS,
    undo="To do it again, run the original playbook.",
)
