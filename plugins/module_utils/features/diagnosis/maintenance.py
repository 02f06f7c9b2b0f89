"""Report what a maintenance or a drain has left: a host that is away, our cordons, and our hold on kured."""

from __future__ import annotations

from typing import Iterator

from ...clients.kube import Api
from ...cluster import absence, cordon, kured
from ...cluster.access import Access
from ...config.findings import CONFIGURE_KUBELET, MAINTAIN, UNHEALTHY, Finding, finding
from ...errors import Day2Error

_GO_ON = "Unless that run is under way, run day2.kubeadm.{} again."


def findings(access: Access, api: Api | None) -> Iterator[Finding]:
    host = access.host.name
    away = absence.read(access) if access.host.live else None
    if away:
        state = "It is not back" if absence.error_of(away, access) else "It is back or removed"
        message = f"{away}, and holds the cluster's lock. {state}. {_GO_ON.format(MAINTAIN)}"
        yield finding(UNHEALTHY, host, message, MAINTAIN)
    if not api:
        return
    try:
        cordons, locks_kured = list(cordon.every(api)), kured.is_ours(api)
    except Day2Error as error:
        yield finding(UNHEALTHY, host, f"It is unknown whether a drain has left a cordon ({error}). Run again.")
        return
    for node, each in cordons:
        fix = each.playbook if each.playbook in (MAINTAIN, CONFIGURE_KUBELET) else ""
        message = (
            f"Run {each.run} has drained the node {node}, and has not finished with it. {_GO_ON.format(each.playbook)}"
        )
        yield finding(UNHEALTHY, host, message, fix)
    if locks_kured and not away and not cordons:
        yield finding(UNHEALTHY, host, f"A maintenance holds kured's lock. {_GO_ON.format(MAINTAIN)}", MAINTAIN)
