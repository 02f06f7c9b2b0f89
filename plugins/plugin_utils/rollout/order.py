"""Keep turns apart: one at a time, a pause between them, and none after a failure.

This holds whatever the play's strategy and ignore_errors say, and across the roles and batches of a play.
"""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Callable

from ...module_utils.records import Json
from ..driver.steps import Controller, has_failed

# A failed roll halts all later ones of the play, but must not halt its own rollback.
FORWARD, BACK = "forward", "back"
GOES_ON = "A turn that has begun goes on by itself, and the next run finishes or undoes it."


@dataclass
class _Roll:
    """Holding this record is the lock that lets one host at a time take its turn."""

    failed_on: str = ""


@dataclass
class _Pause:
    seconds: float = 0
    since: float = 0


def take_turn(controller: Controller, roll: str, turn: Callable[[], Json], in_batch: bool) -> Json:
    """Return the report of `turn`, or a failure if the roll has been halted.

    Workers in a batch do not wait for each other, and one of them halts the roll only if it has changed something.
    """
    host, controller.activity = controller.host, None
    with controller.state.held(_Roll, controller.play, roll) as held:
        if held.failed_on:
            return {"failed": True, "halted": True, "restarted": [], "msg": _halted(held.failed_on, host)}
        if not in_batch:
            held.failed_on = host
            report = turn()
            held.failed_on = host if has_failed(report) else ""
            return report
    report = turn()
    if report.get("failed") and report.get("changed"):
        halt(controller, roll, host)
    return report


def halt(controller: Controller, roll: str, host: str) -> None:
    with controller.state.held(_Roll, controller.play, roll) as held:
        held.failed_on = held.failed_on or host


def halted_on(controller: Controller, roll: str) -> str:
    """Return the host on which a roll of this play has failed, if one has."""
    return controller.state.read(_Roll, controller.play, roll).failed_on


def begin_pause(controller: Controller, seconds: float | None = None) -> None:
    """Start the wait before the next turn. Without `seconds`, the latest pause starts again."""
    with controller.state.held(_Pause) as pause:
        pause.seconds, pause.since = pause.seconds if seconds is None else seconds, time.monotonic()


def wait_for_pause(controller: Controller, host: str) -> None:
    pause = controller.state.read(_Pause)
    left = pause.since + pause.seconds - time.monotonic()
    if left > 0:
        controller.activity = f"{host}: waiting for the pause after the last turn to end"
        controller.say([f"{host}: pausing for {left:.0f}s after the last turn (day2_turn_pause)"])
        time.sleep(left)


def _halted(failed_on: str, host: str) -> str:
    return f"Halted: the roll failed on {failed_on}, so {host} was not touched."
