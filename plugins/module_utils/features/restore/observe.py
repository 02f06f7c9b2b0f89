"""Report what the controller must know of a host to decide on a restore."""

from __future__ import annotations

import logging

from ...checks import health
from ...clients import http
from ...cluster import contents
from ...cluster.access import Access
from ...cluster.versions import versions_on
from ...config.args import items, last
from ...config.components import APISERVER, ETCDS
from ...config.urls import endpoint
from ...errors import Day2Error
from ...node import files, keyring, token_keys
from ...node.authorities import main_cas
from ...node.component import Component
from ...node.data_folder import DataFolder
from ...records import Json
from .options import PROGRESS, Options

log = logging.getLogger(__name__)


def observe(options: Options) -> Json:
    host, access = options.host, options.access
    live_uid = _live_uid(access)
    found = {
        "changed": False,
        "public_key": keyring.public_key(host.state),
        "progress": host.state.load(PROGRESS),
        "members": {name: _member(access, host.components[name]) for name in ETCDS if name in host.components},
        "versions": versions_on(host),
        "uids": [contents.remembered_uid(host.state), live_uid],
        "live_uid": live_uid,
    }
    api = host.components.get(APISERVER)
    if not api:
        return found
    return {
        **found,
        "serves": _holds_a_cluster(access),
        "api_is_ready": not health.error_of(access, api),
        "api_servers": [each.host for each in access.other_api_servers() if http.listening(each)],
        "etcd_servers": items(api.flags, "etcd-servers"),
        "token_keys": sorted(token_keys.accepted(host)),
        "cas": main_cas(host),
    }


def _member(access: Access, member: Component) -> Json:
    """Describe one etcd member. `listed`, `cluster_id`, `revision` and `version` are empty if it does not answer."""
    etcd, error = access.etcd(member.name), health.error_of(access, member)
    pairs = (each.partition("=") for each in items(member.flags, "initial-cluster"))
    configured: list[Json] = [{"name": name, "peer_urls": [url]} for name, _, url in pairs]
    status: Json = {}
    listed: list[Json] = []
    if etcd and member.process():
        try:
            status = etcd.call(health.client_endpoint(member), "maintenance/status", {})
        except Day2Error as cause:
            log.debug("the status of %s is unknown: %s", member.name, cause)
        try:
            listed = [{"name": each.name, "peer_urls": each.peer_urls} for each in etcd.members()]
        except Day2Error as cause:
            log.debug("the members of %s are unknown: %s", member.name, cause)
    header, folder = status.get("header", {}), DataFolder(member)
    peers = dict.fromkeys(url for each in (*configured, *listed) for url in each["peer_urls"])
    return {
        "name": last(member.flags, "name", "default"),
        "peer_urls": items(member.flags, "initial-advertise-peer-urls"),
        "client_urls": items(member.flags, "advertise-client-urls"),
        "may_work": not error or not (error.certain or error.silent) or health.votes(member),
        "has_data": files.exists(folder.live),
        "cluster_id": str(header.get("cluster_id", "")),
        "revision": int(header.get("revision", 0)),
        "version": status.get("version", ""),
        "configured": configured,
        "listed": listed,
        "running_peers": [url for url in peers if http.listening(endpoint(url))],
    }


def _live_uid(access: Access) -> str:
    """Read the uid of the cluster that this host's own settings lead to. The inventory may name another's hosts."""
    own = Access(access.host, on_disk=access.on_disk)
    return contents.cluster_uid(own) if _holds_a_cluster(own) else ""


def _holds_a_cluster(access: Access) -> bool | None:
    """Say whether etcd holds a Kubernetes cluster's data, or return None if that is unknown."""
    try:
        return contents.holds_the_cluster(access)
    except Day2Error as error:
        log.debug("whether etcd holds the cluster's data is unknown: %s", error)
        return None
