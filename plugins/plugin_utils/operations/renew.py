"""Renew the certificates that are due, and restart what must load them."""

from __future__ import annotations

from ...module_utils.config.components import ALL
from ..driver.operation import ROLLBACK, Operation
from ..driver.run import Run
from ..phases import certificates
from ..rollout.roll import pending_for, roll_and_record
from ..settings.certificates import Renewal, Signing
from ..settings.kubespray import KubesprayAdvice
from ..settings.rollout import Restart, Rollout


def steps(run: Run) -> None:
    pending = pending_for(run, run.hosts)
    certificates.stage(run, pending)
    # Certificates are renewed when the API is down too, so only new SANs make the record a must.
    roll_and_record(run, pending, fail_if_unrecorded=certificates.wants_sans(run))


OPERATION = Operation(steps, (Renewal, Signing, Restart, Rollout, KubesprayAdvice), restarts=ALL, undo=ROLLBACK)
