"""Restart each process that has not loaded what is on disk."""

from __future__ import annotations

from ...module_utils.config.components import ALL
from ..driver.operation import ROLLBACK, Operation
from ..driver.run import Run
from ..rollout.roll import pending_for, roll_and_record
from ..settings.rollout import Restart, Rollout


def steps(run: Run) -> None:
    roll_and_record(run, pending_for(run, run.hosts), fail_if_unrecorded=False)


OPERATION = Operation(steps, (Restart, Rollout), restarts=ALL, undo=ROLLBACK)
