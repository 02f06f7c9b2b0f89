"""Turn encryption at rest on or off, or replace its key."""

from __future__ import annotations

from ...module_utils.config.components import APISERVER
from ...module_utils.pki.rotation import RETIRE
from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..phases.encryption import reach_goal
from ..rollout import records
from ..settings.encryption import DISABLED, ENABLED, ROTATE, Encryption
from ..settings.rollout import Restart, Rollout

_BACK_UP = (
    "Back up the new key now: run day2.kubeadm.backup. Without the key, etcd's data and any later snapshot of it cannot"
    " be read."
)


def steps(run: Run) -> None:
    goal = run.first(Encryption)
    # A run that was cut short may have left the flag unrecorded, and the next stage encrypts.
    records.record(run, {}, roll_follows=True)
    stages = reach_goal(run, run.settings(Encryption))
    if run.check_mode and stages:
        return
    states = {
        ENABLED: f"Encryption at rest is on for {', '.join(goal.resources)}.",
        ROTATE: "Encryption at rest is on, with a new key.",
        DISABLED: "Encryption at rest with a key on the hosts is off.",
    }
    run.outcome.conclusion = [states[goal.goal], *([_BACK_UP] if RETIRE in stages and goal.goal != DISABLED else [])]


OPERATION = Operation(
    steps,
    (Encryption, Restart, Rollout),
    hosts=lambda inventory: inventory.etcd_and_control_plane,
    restarts=[APISERVER],
    needs_lockstep=True,
    tolerates=Tolerate.NOTHING,
)
