"""Keep the flags of the API server, controller-manager and scheduler right."""

from __future__ import annotations

from ..driver.operation import ROLLBACK, Operation
from ..driver.run import Run
from ..phases import flags, unnamed
from ..rollout.roll import pending_for, roll_and_record
from ..settings.flags import CONTROL_PLANE, ControlPlaneFlags
from ..settings.kubespray import KubesprayAdvice
from ..settings.rollout import Restart, Rollout


def steps(run: Run) -> None:
    pending = pending_for(run, run.hosts)
    flags.stage(run, pending, seen={})
    roll_and_record(run, pending)
    unnamed.conclude(run)


OPERATION = Operation(
    steps,
    (ControlPlaneFlags, Restart, Rollout, KubesprayAdvice),
    hosts=lambda inventory: inventory.control_plane,
    restarts=CONTROL_PLANE,
    undo=ROLLBACK,
)
