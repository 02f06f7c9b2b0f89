"""Move kube-vip's address off this host. It does not look at /readyz, but gives up its lease when it is stopped."""

from __future__ import annotations

import contextlib
import signal

from ..clients.kube import LEASE, Api
from ..clock import until
from ..config.args import last
from ..errors import Day2Error
from ..node import processes
from ..node.consumers import KUBE_VIP, Pod
from ..node.host import Host
from ..node.processes import Process
from . import leases

# Another takes a lease that is given up within a second or two, and one that is not within its duration.
_PATIENCE = 20


def held_here(host: Host, api: Api) -> bool:
    pod = host.consumers.get(KUBE_VIP)
    return isinstance(pod, Pod) and _is_ours(host, _holder(api, pod)) and bool(pod.process())


def give_up(host: Host, api: Api) -> bool:
    """False if no other host takes it. The kubelet starts another kube-vip, which must not win it back meanwhile."""
    pod = host.consumers[KUBE_VIP]
    old = pod.process()
    if not old or not isinstance(pod, Pod):
        return True
    frozen: list[Process] = []

    def has_moved() -> bool:
        new = pod.process()
        if new and new != old and new not in frozen:
            frozen.append(new)
            new.signal(signal.SIGSTOP)
        holder = _holder(api, pod)
        return bool(holder and not _is_ours(host, holder) and not old.alive)

    try:
        old.signal(signal.SIGTERM)
        return until(has_moved, _PATIENCE)
    finally:
        for each in frozen:
            each.signal(signal.SIGCONT)


def _holder(api: Api, pod: Pod) -> str:
    env = pod.manifest.env
    name = env.get("vip_leasename") or last(pod.flags, "leaseName", "plndr-cp-lock")
    namespace = env.get("cp_namespace") or last(pod.flags, "namespace", "kube-system")
    with contextlib.suppress(Day2Error):
        return leases.holder(api.get(LEASE.format(namespace, name)) or {})
    return ""


def _is_ours(host: Host, holder: str) -> bool:
    return holder.lower() in (host.node_name, processes.hostname().lower())
