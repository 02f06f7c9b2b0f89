"""What the controller must know of a host to decide on a restore."""

from __future__ import annotations

import collections
import contextlib

from ...clients import http
from ...config.args import items, last
from ...config.components import APISERVER, ETCDS
from ...config.urls import endpoint
from ...engine import contents, health
from ...engine.access import Access
from ...errors import Day2Error
from ...node import keyring, token_keys
from ...node.authorities import main_cas
from ...node.component import Component
from ...records import Json
from .options import PROGRESS, Options

# These change by themselves, all the time.
_RESTLESS = ("leases", "masterleases", "events", "peerserverleases")


def look(options: Options) -> Json:
    host, access = options.host, options.access
    found = {
        "changed": False,
        "address": keyring.address(host.state),
        "progress": host.state.load(PROGRESS),
        "members": {name: _member(access, host.components[name]) for name in ETCDS if name in host.components},
        "uids": [contents.remembered_uid(host.state)],
    }
    if APISERVER not in host.components:
        return found
    serves = _holds_a_cluster(access)
    return {
        **found,
        "uids": [contents.remembered_uid(host.state), contents.cluster_uid(access) if serves else ""],
        "serves": serves,
        "api_servers": [each.host for each in access.other_api_servers() if http.listening(each)],
        "token_keys": sorted(token_keys.accepted(host)),
        "cas": main_cas(host),
    }


def losses(options: Options) -> Json:
    """By kind: how many objects have been made or changed since a revision, and the first few."""
    etcd, root = options.access.etcd(), contents.root(options.host) + "/"
    counts: dict[str, int] = collections.Counter()
    named: dict[str, list[str]] = collections.defaultdict(list)
    for key, revision in etcd.revisions(root) if etcd else ():
        parts = key[len(root) :].split("/")
        cut = 2 if "." in parts[0] or parts[0] == "services" else 1
        kind = "/".join(parts[:cut])
        if revision > options.since and kind not in _RESTLESS:
            counts[kind] += 1
            named[kind] += ["/".join(parts[cut:])] if counts[kind] <= 3 else []
    return {"changed": False, "lost": {kind: {"count": counts[kind], "names": named[kind]} for kind in sorted(counts)}}


def _member(access: Access, member: Component) -> Json:
    etcd, trouble = access.etcd(member.name), health.trouble(access, member)
    peers = [each.partition("=")[2] for each in items(member.flags, "initial-cluster")]
    header = {}
    if etcd and member.process():
        with contextlib.suppress(Day2Error):
            header = etcd.call(health.client_endpoint(member), "maintenance/status", {})["header"]
            peers += [url for each in etcd.members() for url in each.peer_urls]
    return {
        "name": last(member.flags, "name", "default"),
        "peer_urls": items(member.flags, "initial-advertise-peer-urls"),
        "may_work": not trouble or not (trouble.certain or trouble.silent) or health.votes(member),
        "cluster_id": str(header.get("cluster_id", "")),
        "revision": int(header.get("revision", 0)),
        "running_peers": [url for url in dict.fromkeys(peers) if http.listening(endpoint(url))],
    }


def _holds_a_cluster(access: Access) -> bool | None:
    """None is unknown."""
    try:
        return contents.holds_the_cluster(access)
    except Day2Error:
        return None
