"""Make one encrypted archive of etcd and all that is needed to use it."""

from __future__ import annotations

import os

from ...module_utils.errors import Day2Error
from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..driver.steps import Call, has_failed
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
    calls = backup.offers(run, run.active(inventory.control_plane))
    offers = run.call("Find a control-plane host that can take a snapshot", calls)
    maker = next((host for host, offer in offers.items() if "public_key" in offer), "")
    if not maker:
        why = "; ".join(each["error"] for each in offers.values()) or "none has answered"
        raise Day2Error(f"No control-plane host can make the archive: {why}. Repair etcd, then run again.")
    settings = run.settings(Backup)[maker]
    run.show_plan([f"{maker} takes a snapshot of etcd, and makes an archive for {settings.folder}."])
    sealed = run.require(backup.seal(run, maker, offers[maker]["public_key"]))
    made = run.require({maker: backup.make(run, maker, sealed, settings)}, Tolerate.NOTHING)
    if not run.check_mode:
        note = Call("backup", {"step": "arrived", "archive_name": os.path.basename(made[maker]["path"])})
        noted = run.attempt("Note on that host that the archive has arrived", {maker: note})[maker]
        if has_failed(noted):
            run.warn(f"{maker} has no note of this archive for day2.kubeadm.check: {noted.get('msg')}")


OPERATION = Operation(
    steps,
    (Backup, Restart),
    hosts=lambda inventory: inventory.etcd_and_control_plane,
    needs_lockstep=True,
    # An archive that lacks a host's files is better than none.
    tolerates=Tolerate.ANYTHING,
)
