"""Move kube-vip's address off this host. It does not look at /readyz, but gives up its lease when it is stopped."""

from __future__ import annotations

import contextlib
import signal

from ..clients.kube import LEASE, Api, address_of
from ..clock import until
from ..config.args import last
from ..config.consumers import KUBE_VIP
from ..errors import Day2Error
from ..node import processes
from ..node.consumers import Pod
from ..node.host import Host
from ..records import Json
from . import leases
from .api_servers import OtherApiServers

_STOP, _PATIENCE = 5, 15
# The heir asks for the lease every second or two.
_RESERVED = 5


def held_here(host: Host, api: Api) -> bool:
    pod = host.consumers.get(KUBE_VIP)
    return isinstance(pod, Pod) and bool(pod.process()) and _is_ours(host, api.get(_path(pod)) or {})


def give_up(others: OtherApiServers, api: Api) -> bool:
    """False if no other host takes it. The kubelet starts another kube-vip at once, which must not win it back."""
    host = others.access.host
    pod = host.consumers[KUBE_VIP]
    old = pod.process()
    if not old or not isinstance(pod, Pod):
        return True
    successor = _successor(others, api, pod)
    reserved: Json = {}

    def reserve(lease: Json) -> bool:
        is_free = bool(successor) and not leases.holder(lease)
        reserved.update(lease["spec"] if is_free and leases.give_to(successor, lease, _RESERVED) else {})
        return is_free

    def has_moved() -> bool:
        try:
            lease = api.get(_path(pod)) or {}
        except Day2Error:
            return False
        return bool(leases.holder(lease)) and not _is_ours(host, lease) and lease["spec"] != reserved

    old.signal(signal.SIGTERM)
    with contextlib.suppress(Day2Error):
        if until(lambda: not old.alive, _STOP, 0.01):
            api.update(_path(pod), reserve)
    return until(has_moved, _PATIENCE)


def _successor(others: OtherApiServers, api: Api, pod: Pod) -> str:
    """Of those whose API server is ready, the last to have started: its host has had its turn."""
    started, ready = {}, [peer.server.host for peer in others.ready()]
    pods = f"/api/v1/namespaces/{pod.manifest.metadata.get('namespace') or 'default'}/pods"
    with contextlib.suppress(Day2Error):
        for node in (
            each["metadata"]["name"] for each in others.access.control_plane_nodes() if address_of(each) in ready
        ):
            containers = (api.get(f"{pods}/{KUBE_VIP}-{node}") or {}).get("status", {}).get("containerStatuses") or []
            running = [each["state"].get("running") for each in containers]
            if running and all(running):
                started[node] = running[0].get("startedAt", "")
    return max(started, key=started.__getitem__, default="")


def _path(pod: Pod) -> str:
    env = pod.manifest.env
    name = env.get("vip_leasename") or last(pod.flags, "leaseName", "plndr-cp-lock")
    return LEASE.format(env.get("cp_namespace") or last(pod.flags, "namespace", "kube-system"), name)


def _is_ours(host: Host, lease: Json) -> bool:
    return leases.holder(lease).lower() in (host.node_name, processes.hostname().lower())
