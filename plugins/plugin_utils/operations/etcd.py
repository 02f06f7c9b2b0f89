"""Keep etcd's certificates and flags right."""

from __future__ import annotations

from ...module_utils.config.components import APISERVER, ETCDS
from ..driver.operation import ROLLBACK, Operation
from ..driver.run import Run
from ..phases import certificates, flags, unnamed
from ..rollout.roll import pending_for, roll_and_record
from ..settings.certificates import EtcdRenewal, Signing
from ..settings.flags import EtcdFlags
from ..settings.kubespray import KubesprayAdvice
from ..settings.rollout import Restart, Rollout


def steps(run: Run) -> None:
    pending = pending_for(run, run.hosts)
    for each in pending.values():
        # An API server loads its certificate for etcd.
        each.may_restart([], dependents=[APISERVER])
    seen = certificates.stage(run, pending)
    flags.stage(run, pending, seen)
    roll_and_record(run, pending)
    unnamed.conclude(run)


OPERATION = Operation(
    steps, (EtcdRenewal, Signing, EtcdFlags, Restart, Rollout, KubesprayAdvice), restarts=ETCDS, undo=ROLLBACK
)
