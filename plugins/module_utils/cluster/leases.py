"""Move the controller-manager's and the scheduler's leadership off this host.

A holder exits when its API server is away for ten seconds. Merely restarting it first is not enough: the new
process may win the lease back, and then crash.
"""

from __future__ import annotations

import logging
import signal
from typing import Any

from ..clients.kube import LEASE, Api
from ..config.durations import utc_now
from ..errors import Day2Error
from ..node import processes
from ..node.processes import Process

log = logging.getLogger(__name__)


def held_here(api: Api, name: str) -> bool:
    return is_ours(api.get(LEASE.format("kube-system", name)) or {})


def hand_over(api: Api, name: str, process: Process) -> None:
    """Freeze the holder, so that it cannot act or renew, and free its lease. The caller must then kill it.

    Should we die first, it is killed too: if it went on, it would act beside the new leader. A lease that cannot be
    freed expires.
    """
    process.freeze(if_we_die=signal.SIGKILL)
    log.debug("freeing the lease of %s", name)
    try:
        api.update(LEASE.format("kube-system", name), release)
    except Day2Error as error:
        log.debug("the lease of %s cannot be freed, and will expire: %s", name, error)


def holder(lease: dict[str, Any]) -> str:
    return lease.get("spec", {}).get("holderIdentity") or ""


def is_ours(lease: dict[str, Any]) -> bool:
    return holder(lease).rpartition("_")[0].lower() == processes.hostname().lower()


def release(lease: dict[str, Any]) -> bool:
    """Edit a lease so that it is free, if this host holds it. Say whether the lease has changed."""
    ours = is_ours(lease)
    if ours:
        lease["spec"].update(holderIdentity="", leaseDurationSeconds=1)
    return ours


def give_to(identity: str, lease: dict[str, Any], seconds: int = 15) -> bool:
    """Edit a lease so that `identity` holds it. Return True, which tells `Api.update` to save it."""
    lease["spec"].update(holderIdentity=identity, renewTime=f"{utc_now():%Y-%m-%dT%H:%M:%S.%fZ}")
    lease["spec"]["leaseDurationSeconds"] = max(lease["spec"].get("leaseDurationSeconds", 0), seconds)
    return True
