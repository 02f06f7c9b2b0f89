"""Defragment the etcd members that would gain, and clear the alarm NOSPACE."""

from __future__ import annotations

from dataclasses import dataclass

from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..phases.defrag import defragment
from ..settings.base import Settings, variable
from ..settings.rollout import Restart
from ..settings.variables import Variables


@dataclass(frozen=True)
class Defrag(Settings):
    force: bool = variable("day2_force_defrag", Variables.flag)


def steps(run: Run) -> None:
    settings = run.settings(Defrag)
    if not settings:
        return
    which = "every member" if any(each.force for each in settings.values()) else "each member that would gain"
    run.show_plan([f"Defragment {which}, one at a time, and the leader last. A full etcd is compacted first."])
    run.outcome.next_step = "No later member was begun. No data is lost: repair the cause, then run again."
    defragment(run, {host: each.options() for host, each in settings.items()})


OPERATION = Operation(
    steps,
    (Defrag, Restart),
    hosts=lambda inventory: inventory.etcd_and_control_plane,
    needs_lockstep=True,
    tolerates=Tolerate.NOTHING,
)
