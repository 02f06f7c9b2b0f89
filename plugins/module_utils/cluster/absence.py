"""The cluster's lock for a host that is away. It is a key in etcd with no lease, so it outlives that host's reboot."""

from __future__ import annotations

import json
import logging
from dataclasses import asdict, dataclass
from typing import Sequence

from ..clients import http, lock
from ..clients.kube import NODES
from ..config.args import items, last
from ..config.components import APISERVER, ETCDS
from ..config.durations import iso, utc_now
from ..config.listeners import secure_endpoint
from ..config.urls import WILDCARDS, Endpoint, endpoint
from ..errors import Day2Error, log_and_ignore
from ..node.host import Host
from ..records import fits, record
from .access import Access

log = logging.getLogger(__name__)

_SHAPE = {**dict.fromkeys(("host", "node", "run", "since", "api_url", "kubelet_url"), str), "peer_urls": [str]}


@dataclass(frozen=True)
class Absence:
    host: str
    node: str
    run: str
    since: str
    # By these, any host can tell whether this one is back. Each is empty if the host has no such component.
    peer_urls: Sequence[str]
    api_url: str
    kubelet_url: str

    def __str__(self) -> str:
        return f"{self.host} has been away since {self.since}, for the maintenance of run {self.run}"


def read(access: Access) -> Absence | None:
    """Return the host that is away. While etcd cannot be read it holds no lock, and the quorum's rules apply alone."""
    etcd = access.etcd_for_locks()
    with log_and_ignore(log, "no host is known to be away", Day2Error, ValueError):
        value = etcd.value(lock.AWAY) if etcd else None
        document = json.loads(value or "null")
        return record(Absence, document) if fits(document, _SHAPE) else None
    return None


def begin(access: Access, run: str) -> None:
    """Mark this host as away. The caller holds the cluster's lock."""
    etcd, host = access.etcd_for_locks(), access.host
    if not etcd:
        raise Day2Error(f"{host.name} has no valid certificate for etcd. Run day2.kubeadm.renew")
    member = next((host.components[name] for name in ETCDS if name in host.components), None)
    peer_urls = items(member.flags, "initial-advertise-peer-urls") if member else []
    absence = Absence(host.name, host.node_name, run, iso(utc_now()), peer_urls, *_control_plane_urls(host))
    log.debug("marking %s as away", host.name)
    etcd.put(lock.AWAY, json.dumps(asdict(absence)))


def clear(access: Access) -> None:
    """Free the lock. The caller holds the cluster's lock, and knows that the host is back or has been removed."""
    etcd = access.etcd_for_locks()
    if etcd:
        log.debug("no host is away any more")
        etcd.delete(lock.AWAY)


def is_own(absence: Absence, host: Host) -> bool:
    return absence.node == host.node_name


def error_of(absence: Absence, access: Access) -> str | None:
    """Say why the host is not proved to be back. Return None if it is healthy, or has been removed from the cluster."""
    etcd, api = access.etcd_for_locks(), access.api()
    try:
        if absence.peer_urls and etcd:
            member = next((each for each in etcd.members() if set(each.peer_urls) & set(absence.peer_urls)), None)
            if not member:
                return None
            error = etcd.health_error(member)
            if error:
                return f"its etcd member is unhealthy: {error}"
        elif api and not api.get(f"{NODES}/{absence.node}"):
            return None
    except Day2Error as error:
        return f"it is unknown whether the cluster still has it: {error}"
    return _control_plane_error(absence, access) if absence.api_url else None


def _control_plane_error(absence: Absence, access: Access) -> str | None:
    server = endpoint(absence.api_url)
    if APISERVER not in access.host.components:
        # A host with only etcd has no credentials for the API, and a firewall may keep it from kubelets.
        return None if http.listening(server) else f"its API server does not listen on {server}"
    error = http.probe(server, "/readyz", access.api_context)
    if error:
        return f"its API server is not ready: {error}"
    is_stopped = absence.kubelet_url and not http.listening(endpoint(absence.kubelet_url))
    return f"its kubelet does not listen on {absence.kubelet_url}" if is_stopped else None


def _control_plane_urls(host: Host) -> tuple[str, str]:
    """Return where the other hosts reach this one's API server and kubelet."""
    api, kubelet = host.components.get(APISERVER), host.kubelet
    if not api:
        return "", ""
    server = secure_endpoint(APISERVER, api.flags)
    server = server._replace(host=last(api.flags, "advertise-address", server.host))
    if not kubelet or kubelet.setting("", "enableServer") == "False":
        return str(server), ""
    address, port = kubelet.setting("address", "address"), int(kubelet.setting("port", "port") or 10250)
    return str(server), str(Endpoint("https", server.host if address in WILDCARDS else address, port))
