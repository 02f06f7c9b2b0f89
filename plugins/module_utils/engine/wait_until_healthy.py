"""End a run: wait until everything on this host works, and report on its etcd cluster."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, Callable, Sequence

from .. import progress
from ..checks.proof import STREAK, Proof, prove
from ..clients.kube import LEASE
from ..clock import until
from ..cluster.access import Access
from ..config.components import ETCDS, KUBELET
from ..config.durations import duration, utc_now
from ..errors import Day2Error
from ..node.component import Component
from ..records import Json
from .host_options import HostOptions

log = logging.getLogger(__name__)

STEP = "prove"


@dataclass(frozen=True)
class Options(HostOptions):
    # How long to wait.
    timeout: str = "300s"
    # The components not to wait for.
    ignore: Sequence[str] = ()
    # Also wait until the kubelet renews its node's Lease.
    node_lease: bool = False


def run(options: Options) -> Json:
    host, timeout = options.host, duration(options.timeout, "timeout").total_seconds()
    access = Access(host)
    names = [name for name in host.components if name not in options.ignore]
    restarted: list[str] = []
    try:
        require(access, names, timeout, options.node_lease, on_wake=lambda: restarted.append(KUBELET))
    except Day2Error as error:
        raise Day2Error(f"{str(error).rstrip('. ')}\nRepair that, then run again.", changed=bool(restarted)) from None
    unhealthy = [
        f"{name} member {each.label} is unhealthy: {each.error}"
        for name in ETCDS
        if name in names
        for each in _members(access, name)
        if each.error
    ]
    unproved = _unproved_lease(access) if options.node_lease and host.kubelet else []
    return {"changed": bool(restarted), "proved": names, "warnings": [*unhealthy, *unproved]}


def require(
    access: Access, names: Sequence[str], timeout: float, node_lease: bool, on_wake: Callable[[], None] = lambda: None
) -> None:
    """Wait until these components are healthy, and with `node_lease` until the kubelet renews its node's Lease."""
    proofs = [Proof(access, name, may_be_stale=True, streak=_streak(access.host.components[name])) for name in names]
    prove(proofs, timeout, may_give_up=False, on_wake=on_wake)
    if node_lease and access.host.kubelet:
        _await_lease(access, timeout)


def _await_lease(access: Access, timeout: float) -> None:
    def is_renewed() -> bool:
        error = _lease_error(access)
        if error:
            progress.waiting_for(f"the node's Lease: {error}")
        return not error

    if not until(is_renewed, timeout, 0.5):
        error = _lease_error(access)
        if error:
            raise Day2Error(f"After {timeout:.0f}s, {error}")


def _streak(component: Component) -> int:
    """Return how many healthy answers in a row are needed. One is enough for a process that has run a while."""
    process = component.process()
    return 1 if process and utc_now().timestamp() - process.started > 2 else STREAK


def _members(access: Access, name: str) -> list[Any]:
    etcd = access.etcd(name)
    return etcd.survey() if etcd else []


def _unproved_lease(access: Access) -> list[str]:
    """Warn if the Lease cannot be read with the kubelet's credentials. A kubelet may use a token or a program."""
    try:
        access.as_node()
    except Day2Error as error:
        return [f"It is unknown whether {access.host.name} renews its node's Lease, since {error}."]
    return []


def _lease_error(access: Access) -> str | None:
    """Say why the kubelet does not renew its node's Lease, or return None. A renewal shows that the API lets it in."""
    kubelet = access.host.kubelet
    process = kubelet.process() if kubelet else None
    if not process:
        return "the kubelet is not running"
    try:
        api, node = access.as_node()
    except Day2Error as error:
        log.debug("the node's Lease is unknown, which the result warns of: %s", error)
        return None
    try:
        renewed = (api.get(LEASE.format("kube-node-lease", node)) or {}).get("spec", {}).get("renewTime")
    except Day2Error as error:
        return f"the kubelet's credentials do not get through: {error}"
    moment = (
        datetime.strptime(renewed[:19], "%Y-%m-%dT%H:%M:%S").replace(tzinfo=timezone.utc).timestamp() if renewed else 0
    )
    return (
        None
        if moment >= max(int(process.started), utc_now().timestamp() - 40)
        else f"the kubelet does not renew the Lease of node {node}"
    )
