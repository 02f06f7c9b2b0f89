"""Make one encrypted archive of etcd and all that is needed to use it."""

from __future__ import annotations

from ...module_utils.errors import Day2Error
from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..phases import backup
from ..settings.archives import Backup
from ..settings.rollout import Restart


def steps(run: Run) -> None:
    inventory = run.inventory
    in_play = run.once(
        lambda controller: set(controller.vars["ansible_play_hosts"]) & set(inventory.etcd_and_control_plane)
    )
    if in_play and not run.hosts:
        return
    if not in_play <= set(run.team_hosts):
        raise Day2Error("An archive needs all etcd and control-plane hosts of the play at once. Use no serial.")
    backup.archive(run, run.settings(Backup))


OPERATION = Operation(
    steps,
    (Backup, Restart),
    hosts=lambda inventory: inventory.etcd_and_control_plane,
    needs_lockstep=True,
    # An archive that lacks a host's files is better than none.
    tolerates=Tolerate.ANYTHING,
)
