"""Move kube-vip's address off this host. kube-vip ignores /readyz, but gives up its lease when it is stopped."""

from __future__ import annotations

import logging
import signal

from .. import progress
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

log = logging.getLogger(__name__)

_STOP, _PATIENCE = 5, 15
# The successor asks for the lease every second or two.
_RESERVED = 5


def held_here(host: Host, api: Api) -> bool:
    pod = host.consumers.get(KUBE_VIP)
    return isinstance(pod, Pod) and bool(pod.process()) and _is_ours(host, api.get(_path(pod)) or {})


def give_up(others: OtherApiServers, api: Api) -> bool:
    """Stop kube-vip, and say whether another host takes the VIP.

    The kubelet starts a new kube-vip at once. The lease is reserved for a successor, so that the new one cannot win it.
    """
    host = others.access.host
    pod = host.consumers[KUBE_VIP]
    old = pod.process()
    if not old or not isinstance(pod, Pod):
        return True
    successor = _successor(others, api, pod)
    reserved: Json = {}

    def reserve(lease: Json) -> bool:
        is_free = bool(successor) and not leases.holder(lease)
        if is_free:
            leases.give_to(successor, lease, _RESERVED)
            reserved.update(lease["spec"])
        return is_free

    def has_moved() -> bool:
        try:
            lease = api.get(_path(pod)) or {}
        except Day2Error as error:
            progress.waiting_for(f"another host to take the VIP: {error}")
            return False
        return bool(leases.holder(lease)) and not _is_ours(host, lease) and lease["spec"] != reserved

    progress.waiting_for(f"{successor or 'another host'} to take the VIP")
    old.signal(signal.SIGTERM)
    try:
        if until(lambda: not old.alive, _STOP, 0.01):
            api.update(_path(pod), reserve)
    except Day2Error as error:
        log.debug("the VIP's lease is not reserved, so any host may take it: %s", error)
    return until(has_moved, _PATIENCE)


def _successor(others: OtherApiServers, api: Api, pod: Pod) -> str:
    """Name a node with a ready API server. The one whose kube-vip started last is best: it has had its turn."""
    started, ready = {}, [peer.server.host for peer in others.ready()]
    pods = f"/api/v1/namespaces/{pod.manifest.metadata.get('namespace') or 'default'}/pods"
    try:
        nodes = [each["metadata"]["name"] for each in others.access.control_plane_nodes() if address_of(each) in ready]
        for node in nodes:
            containers = (api.get(f"{pods}/{KUBE_VIP}-{node}") or {}).get("status", {}).get("containerStatuses") or []
            running = [each["state"].get("running") for each in containers]
            if running and all(running):
                started[node] = running[0].get("startedAt", "")
    except Day2Error as error:
        log.debug("not all candidates for the VIP are known: %s", error)
    return max(started, key=started.__getitem__, default="")


def _path(pod: Pod) -> str:
    env = pod.manifest.env
    name = env.get("vip_leasename") or last(pod.flags, "leaseName", "plndr-cp-lock")
    return LEASE.format(env.get("cp_namespace") or last(pod.flags, "namespace", "kube-system"), name)


def _is_ours(host: Host, lease: Json) -> bool:
    return leases.holder(lease).lower() in (host.node_name, processes.hostname().lower())
