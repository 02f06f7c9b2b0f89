"""What the rolls of one play tell each other, across its roles and batches."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Collection, Mapping

from ...module_utils.errors import Day2Error
from ...module_utils.records import Json
from ..driver.progress import LatestRoll, RoleProgress
from ..driver.run import Run
from ..driver.steps import Controller
from ..report.words import some
from ..settings.rollout import Rollout
from .pending import Pending, PendingByHost
from .plan import Plan
from .runs import CONFIG_MAP, PERHAPS


@dataclass
class _Play:
    # The work that roles have left to the handler.
    deferred: PendingByHost = field(default_factory=dict)
    # For each host that has been planned for, whether its turn will write.
    will_write: dict[str, bool] = field(default_factory=dict)
    # For each role that has had its canary, the team that it was in.
    canaries: dict[str, str] = field(default_factory=dict)
    rolls: int = 0


@dataclass
class _TrustedHosts:
    """What the etcd and control-plane hosts have said when they staged."""

    clock_skews: dict[str, int] = field(default_factory=dict)
    etcd_files: dict[str, Json] = field(default_factory=dict)


def defer(run: Run, pending: PendingByHost) -> None:
    def save(controller: Controller) -> None:
        with controller.state.held(_Play, controller.play) as play:
            play.deferred.update(pending)

    run.once(save)


def add_deferred(run: Run, pending: PendingByHost) -> None:
    """Move into `pending` what earlier roles have deferred on these hosts."""

    def take(controller: Controller) -> PendingByHost:
        with controller.state.held(_Play, controller.play) as play:
            return {host: play.deferred.pop(host) for host in pending if host in play.deferred}

    for host, earlier in run.once(take).items():
        pending[host].add_deferred(earlier)


def name_roll(run: Run, name: str) -> str:
    """Return a name that no other roll of this run has. With `name`, it is the same each time in one team."""

    def count(controller: Controller) -> int:
        with controller.state.held(_Play, controller.play) as play:
            play.rolls += 1
            return play.rolls

    return f"{run.team}/{name or run.once(count)}"


def has_had_canary(run: Run) -> bool:
    """Whether an earlier batch of this role has been watched."""
    canaries = run.once(lambda controller: controller.state.read(_Play, controller.play).canaries)
    return canaries.get(run.role, run.team) != run.team


def note_planned(run: Run, plan: Plan, pending: Mapping[str, Pending]) -> list[str]:
    """Note which hosts will write. Return those of the whole play, with the hosts that have yet to say."""
    turns, settings = {turn.host: turn for turn in plan.turns}, run.settings(Rollout)
    will_write = {host: bool(each.staged) for host, each in pending.items()}
    will_write.update({host: True for host, turn in turns.items() if turn.survey.topics})
    recorders = (host for host in run.active(run.inventory.control_plane) if host in pending and settings[host].persist)
    records = any(pending[host].flags for host in recorders)

    def note(controller: Controller) -> list[str]:
        with controller.state.held(_Play, controller.play) as play:
            idle = (host for host in run.team_hosts if host not in run.outcome.errors)
            play.will_write.update({**dict.fromkeys(idle, False), **will_write})
            play.will_write[CONFIG_MAP] = play.will_write.get(CONFIG_MAP, False) or records
            if any(turn.is_canary for turn in plan.turns):
                play.canaries[run.role] = run.team
        unknown = [PERHAPS + host for host in controller.vars["ansible_play_hosts_all"] if host not in play.will_write]
        return [*(host for host, writes in play.will_write.items() if writes), *unknown]

    return run.once(note)


def require_role_goes_on(run: Run) -> None:
    """Refuse if other hosts of this role have failed. Ansible goes on after that under free or ignore_errors."""
    earlier = run.once(lambda controller: controller.state.read(RoleProgress, run.role).outcome)
    if earlier.has_stopped:
        raise Day2Error(f"Not starting the roll on {some(run.hosts)}, since this role has failed on other hosts.")
    if run.operation.reuses_settings and run.once(lambda each: each.state.read(LatestRoll, each.play)).has_stopped:
        raise Day2Error("Not starting the handler's roll, since it would install what a failed role has staged.")


def clock_skews(run: Run, pending: Mapping[str, Pending]) -> dict[str, int]:
    """Return how far the clock of each trusted host of the play is from the controller's, where that is known."""
    return run.once(
        _note_trusted, {host: pending[host] for host in run.inventory.etcd_and_control_plane if host in pending}
    ).clock_skews


def etcd_files(run: Run, pending: Mapping[str, Pending], leaving_out: Collection[str]) -> dict[str, Json]:
    """Return these hosts' etcd certificates, and the first etcd host's master copies, whichever batch that was in."""
    master = run.inventory.first_etcd
    known = run.once(_note_trusted, {master: pending[master]} if master in pending else {}).etcd_files
    own = {host: each.etcd_files for host, each in pending.items() if host not in leaving_out}
    return {**own, master: known.get(master, {})}


def _note_trusted(controller: Controller, pending: Mapping[str, Pending]) -> _TrustedHosts:
    with controller.state.held(_TrustedHosts, controller.play) as known:
        for host, each in pending.items():
            if each.clock_skew is not None:
                known.clock_skews[host] = each.clock_skew
            if each.etcd_files:
                known.etcd_files[host] = each.etcd_files
        return known
