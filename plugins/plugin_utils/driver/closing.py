"""End a role: join its batches' outcomes, and decide what is printed, published and failed."""

from __future__ import annotations

import time
from dataclasses import dataclass, field, replace

from ...module_utils.records import Json
from ..rollout import states
from . import summary
from .driver import Driver
from .outcome import HostError, Outcome
from .progress import LatestRoll, RoleProgress, Verdict
from .steps import Controller


@dataclass
class Closing:
    """How a team's role ends. It is empty until the first host has worked it out."""

    # The team's own outcome, and the lines to print.
    outcome: Outcome | None = None
    lines: list[str] = field(default_factory=list)
    # The hosts whose last task fails.
    failures: dict[str, HostError] = field(default_factory=dict)
    # What day2_outcome gets, and the host that hands it to set_stats.
    published: Json = field(default_factory=dict)
    publisher: str = ""
    is_printed: bool = False


def closing_of(controller: Controller, driver: Driver) -> Closing:
    with controller.state.held(Closing, driver.team_id) as closing:
        if not closing.outcome:
            _close(controller, driver, closing)
        return closing


def _close(controller: Controller, driver: Driver, closing: Closing) -> None:
    team, variables, run_id = driver.team, controller.vars, controller.state.identity.run_id
    own = closing.outcome = driver.close().outcome
    with controller.state.held(RoleProgress, team.role) as role:
        role.outcome.add(own)
        role.ended_hosts += team.order
    whole, seconds = role.outcome, time.time() - role.began
    is_roll = driver.operation.restarts is not None
    if is_roll:
        controller.state.write(LatestRoll(whole.has_stopped), controller.play)
    to_come = set(variables["ansible_play_hosts"]) - set(role.ended_hosts)
    if driver.operation.is_read_only:
        failure = summary.after_reading(own) if own.has_failed else []
        closing.lines = [*failure, *([] if own.has_stopped else controller.state.read(Verdict, team.role).lines)]
    elif whole.has_failed and (own.has_failed or not to_come):
        left = states.Left()
        # A roll that stops before its first turn has changed no file, so the journals would add nothing.
        if (whole.has_turns or (is_roll and not whole.has_stopped)) and not team.check_mode:
            left = states.after_failure(controller, run_id, whole.errors, whole.undone_runs)
        may_limit = is_roll and not driver.operation.needs_lockstep
        shown = replace(whole, next_step=whole.next_step or left.advice(whole))
        closing.lines = summary.after_failure(run_id, shown, seconds, team.check_mode, left.lines, may_limit)
    elif to_come:
        closing.lines = summary.after_batch(run_id, own, team.hosts, len(to_come)) if own.changed else []
    else:
        closing.lines = summary.after_success(run_id, whole, seconds, team.check_mode)

    closing.failures = {host: each for host, each in own.errors.items() if host in team.running(variables)}
    if own.has_stopped and (own.refusal or not closing.failures):
        closing.failures.setdefault(controller.host, HostError("\n".join(summary.errors(own))))
    closing.publisher = controller.host
    errors = {host: each.message for host, each in {**closing.failures, **whole.errors}.items()}
    closing.published = {
        "run": run_id,
        "playbook": team.operation,
        "status": "failed" if whole.has_failed else "changed" if whole.changed else "ok",
        "check_mode": team.check_mode,
        "summary": closing.lines,
        "errors": errors,
    }
