"""What the rotations of CAs and of keys share."""

from __future__ import annotations

from typing import Callable, Mapping, Sequence

from ...module_utils.errors import Day2Error
from ...module_utils.pki.rotation import ABORT
from ..driver.run import Run
from ..driver.steps import Reports
from ..rollout.roll import Rules
from ..rotation.machine import TURN_BACK, Move
from .everyone import reports_of_all

# A stage restarts only what it must, at once, and can never be put back.
RULES = Rules(may_force=False, may_defer=False, may_undo_kubelet=False)


def decide(hosts: Sequence[str], reports: Reports, key: str, choose: Callable[[Reports], Move]) -> Move:
    """Choose the next move from the reports of these hosts, all of which must have given one with that key."""
    try:
        return choose(reports_of_all(hosts, reports, key))
    except Day2Error as error:
        raise Day2Error(f"Not starting this stage: {error}. Nothing was changed.") from None


def moves_of(stage: str) -> list[str]:
    """Return the moves that a stage makes. An abort has two."""
    return [TURN_BACK, ABORT] if stage == ABORT else [stage]


def stage_lines(moves: Sequence[str], titles: Mapping[str, str]) -> list[str]:
    """Return the start of the plan."""
    if len(moves) == 1:
        return [f"The stage {titles[moves[0]]}."]
    return [f"Stage {number} of {len(moves)}: {titles[each]}." for number, each in enumerate(moves, 1)]


def begin_move(run: Run, moves: Sequence[str], move: str, titles: Mapping[str, str]) -> None:
    if len(moves) > 1:
        run.begin_stage(moves.index(move) + 1, len(moves), f"{titles[move]}.")


def half_done(what: str, variable: str, stage: str) -> str:
    """Return the next step after a failure within a stage."""
    return (
        f"The rotation of {what} is half done: the stage {stage} is not complete. Repair the cause, then run again with"
        f" {variable}={stage}."
    )
