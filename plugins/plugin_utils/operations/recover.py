"""Bring back a cluster whose certificates have expired."""

from __future__ import annotations

from ...module_utils.config.components import ALL
from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..phases import certificates
from ..rollout.roll import Rules, pending_for, roll_and_record
from ..settings.certificates import Renewal, Signing
from ..settings.kubespray import EtcdRefresh
from ..settings.rollout import Restart, Rollout


def steps(run: Run) -> None:
    pending = pending_for(run, run.hosts)
    certificates.stage(run, pending, revives=True)
    rules = Rules(may_defer=False, may_start_without_quorum=True, requires_all_healthy=True)
    roll_and_record(run, pending, rules, fail_if_unrecorded=certificates.wants_sans(run))


OPERATION = Operation(
    steps,
    (Renewal, Signing, Restart, Rollout, EtcdRefresh),
    restarts=ALL,
    # A worker must not keep the cluster from being revived.
    tolerates=Tolerate.UNREACHABLE | Tolerate.WORKERS,
    undo="What had expired cannot be put back.",
)
