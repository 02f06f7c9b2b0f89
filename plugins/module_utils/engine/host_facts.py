"""Gather the facts that the controller wants of a host, whichever module it calls."""

from __future__ import annotations

import logging

from ..cluster.access import Access
from ..config.components import APISERVER, ETCD
from ..config.urls import endpoint
from ..errors import Day2Error, describe
from ..node.history import history
from ..node.own_settings import own_settings
from ..records import Json
from .host_options import HostOptions

log = logging.getLogger(__name__)


def host_facts(options: HostOptions) -> Json:
    host = options.host
    found: Json = {"components": list(host.components), "node_name": host.node_name}
    try:
        found["consumers"] = sorted({name.partition("/")[0] for name, each in host.consumers.items() if each.loads()})
    except (Day2Error, OSError) as error:
        log.debug("the consumers are unknown: %s", describe(error))
    try:
        found["history"] = history(host.state)
    except (Day2Error, OSError) as error:
        found["history_error"] = describe(error)
    try:
        found["own_settings"] = own_settings(host)
    except (Day2Error, OSError) as error:
        found["own_settings_error"] = describe(error)
    if options.host_facts == "peers" and host.live and {APISERVER, ETCD} & set(host.components):
        found["peers"] = _peers(options.access)
    return found


def _peers(access: Access) -> dict[str, dict[str, list[str]]]:
    """Return the names and addresses of the control plane's nodes and etcd's members. An unknown list is left out."""
    peers = {}
    try:
        if APISERVER in access.host.components:
            peers[APISERVER] = {
                node["metadata"]["name"]: [each["address"] for each in node.get("status", {}).get("addresses") or []]
                for node in access.control_plane_nodes()
            }
    except Day2Error as error:
        log.debug("the control plane's nodes are unknown: %s", error)
    try:
        etcd = access.etcd() if ETCD in access.host.components else None
        if etcd:
            peers[ETCD] = {each.label: [endpoint(url).host for url in each.peer_urls] for each in etcd.members()}
    except Day2Error as error:
        log.debug("etcd's members are unknown: %s", error)
    return peers
