"""The handler `day2 restart`: one roll for all that roles have deferred, and all that the user's tasks have changed."""

from __future__ import annotations

from ...module_utils.config.components import ALL, KUBELET
from ..driver.operation import ROLLBACK, Operation
from ..driver.run import Run
from ..rollout import kubelets, shared
from ..rollout.roll import Rules, pending_for, roll_and_record
from ..settings.rollout import Restart, Rollout


def steps(run: Run) -> None:
    pending = pending_for(run, run.hosts, [])
    shared.add_deferred(run, pending)
    for each in pending.values():
        # Whoever has notified the handler may have changed any file. Only what a role has forced is forced.
        each.may_restart([] if each.force else ALL, dependents=ALL)
    fail_if_unrecorded = any(each.flags or each.sans for each in pending.values())
    roll = roll_and_record(run, pending, Rules(may_force=False, may_defer=False), fail_if_unrecorded)
    if any(KUBELET in report["restarted"] for report in roll.turn_reports.values()):
        kubelets.finish(run, roll.kubelet_reports(run))


OPERATION = Operation(steps, (Restart, Rollout), reuses_settings=True, restarts=ALL, undo=ROLLBACK)
