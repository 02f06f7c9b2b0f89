"""Move the cluster's endpoint: prove the new address, stage the kubeconfigs, and publish it."""

from __future__ import annotations

import logging
import os
import re
from dataclasses import dataclass, replace
from typing import Iterator

from ... import clock, progress
from ...clients import http
from ...clients.kube import NODES
from ...cluster.api_servers import OtherApiServers
from ...config.args import last
from ...config.components import APISERVER
from ...config.urls import Endpoint, endpoint, is_loopback
from ...engine import staging
from ...engine.change import Change
from ...engine.locking import exclusively
from ...engine.rollout_options import RolloutOptions
from ...errors import Day2Error, FormatError, log_and_ignore
from ...node import users
from ...node.certificate_location import KUBELET_CLIENT
from ...node.host import Host
from ...node.state_shapes import ENDPOINT
from ...pki.certificates import Certificate, bundle
from ...pki.kubeconfig import Kubeconfig
from ...records import Json
from . import records

log = logging.getLogger(__name__)

STEP = "endpoint"
DISCOVERY_FILE = "cluster-info-discovery-kubeconfig.yaml"
_ADMINS = ("admin.conf", "super-admin.conf")
# A balancer leads each request to another API server, and every one must be right.
_TRIES, _PATIENCE = 6, 15


@dataclass(frozen=True)
class Options(RolloutOptions):
    # observe, describe, stage or publish, in that order. After a restore, republish.
    step: str = ""
    # The endpoints, as URLs.
    new: str = ""
    old: str = ""


def topic_of(old: str, new: str) -> str:
    return f"endpoint from {old} to {new}"


def endpoints_in(topic: str) -> tuple[str, str] | None:
    """Return the two URLs of a move's topic, or None for any other topic."""
    found = re.fullmatch(r"endpoint from (\S+) to (\S+)", topic)
    return (found[1], found[2]) if found else None


def run(options: Options) -> Json:
    steps = {"observe": _observe, "describe": _describe, "stage": _stage, "publish": _publish, "republish": _republish}
    return steps[options.step](options)


def _observe(options: Options) -> Json:
    """Report the kubeconfigs that are due, and why the new address does not lead to this cluster, if so."""
    host = options.host
    due = [path for path, _ in _due(options, host.as_it_will_be())]
    error = _error(options, check_name=False) if host.kubelet else None
    node = host.node_name if host.components else ""
    return {"changed": False, "node": node, "due": due, "error": error or ""}


def _describe(options: Options) -> Json:
    api, new = options.access.ready_api(), endpoint(options.new)
    old, is_due = str(records.published(api)), records.is_due(api, new)
    return {"changed": False, "old": old, "is_due": is_due, "nodes": api.names(NODES)}


def _stage(options: Options) -> Json:
    """Prove the new address with the kubelet's own credentials, and stage the kubeconfigs."""
    host, changes = options.host, []
    error = _error(options, check_name=True) if host.kubelet else None
    if error:
        raise Day2Error(
            f"It cannot use {options.new}: {error}. Its kubeconfigs are unchanged. Repair that, then run again."
        )
    lacking = _servers_without_name(options) if APISERVER in host.components else []
    if lacking:
        raise Day2Error(
            f"The certificate of {', '.join(lacking)} lacks the new name, and no kubeconfig was changed. Add that host"
            " to the run."
        )
    view = host.as_it_will_be()
    for path, config in _due(options, view):
        config.point_to(options.new)
        writes = users.kubeconfig_writes(view, path, config)
        changes.append(Change(os.path.basename(path), topic_of(options.old, options.new), "a new endpoint", writes))
    if APISERVER in host.components and changes:
        note = host.state.write({"url": options.new}, ENDPOINT)
        changes[0] = replace(changes[0], writes=[*changes[0].writes, note])
    staging.save(host.state, options.stage_name, changes)
    return {
        "changed": bool(changes),
        "staged": [each.name for each in changes],
        "reasons": {each.name: each.reason for each in changes},
        "paths": [write.path for each in changes for write in each.writes],
        "users": list(_other_users(options)),
    }


def _publish(options: Options) -> Json:
    api = options.access.ready_api()
    with exclusively(options, options.access):
        done = records.publish(api, endpoint(options.new), options.seconds("timeout"))
    is_other = endpoint(options.old).host != endpoint(options.new).host
    return {
        "changed": bool(done),
        "msg": f"moved {', '.join(done)} to {options.new}" if done else "",
        "users": list(records.users_of(api, endpoint(options.old))) if is_other else [],
    }


def _republish(options: Options) -> Json:
    """Publish the endpoint to which this host has been moved, if the cluster's data is from before that."""
    url = options.host.state.load(ENDPOINT).get("url", "")
    # Someone may have moved the kubeconfigs by hand since.
    is_in_use = url and not list(_due(replace(options, new=url), options.host))
    if not is_in_use or not records.is_due(options.access.ready_api(), endpoint(url)):
        return {"changed": False}
    return _publish(replace(options, old=url, new=url))


def _due(options: Options, view: Host) -> Iterator[tuple[str, Kubeconfig]]:
    """Yield kubeadm's kubeconfigs that must move. A component's stays if it names this host's own API server."""
    api, new = view.components.get(APISERVER), endpoint(options.new)
    own = last(api.flags, "advertise-address") if api else ""
    for path, job in _kubeconfigs(options).items():
        data = view.read(path)
        config = Kubeconfig(data) if data else None
        server = endpoint(config.server) if config else new
        is_local = is_loopback(server.host) or (server.host == own and job not in (*_ADMINS, DISCOVERY_FILE))
        if config and server != new and not is_local:
            yield path, config


def _kubeconfigs(options: Options) -> dict[str, str]:
    """Map the path of each of kubeadm's kubeconfigs to its usual name."""
    found = (each.location for each in options.access.on_disk if each.config and each.location.job)
    return {**{each.path: each.job for each in found}, f"{options.host.dir}/{DISCOVERY_FILE}": DISCOVERY_FILE}


def _other_users(options: Options) -> Iterator[str]:
    """Yield the kubeconfigs with the old address that are neither kubeadm's nor a copy of admin.conf."""
    host, old = options.host, endpoint(options.old)
    staged = [write for each in staging.load(host.state, options.stage_name).values() for write in each.writes]
    extras = [each.location.path for each in options.access.on_disk if each.config and not each.location.job]
    for path in (*extras, *users.user_configs()):
        with log_and_ignore(log, f"{path} is no kubeconfig", FormatError):
            if endpoint(Kubeconfig(host.after(staged).read(path) or b"").server) == old != endpoint(options.new):
                yield f"{path} on {host.name}"


def _servers_without_name(options: Options) -> list[str]:
    """A VIP leads to one API server only, so ask each of the others."""
    name = endpoint(options.new).host
    others = OtherApiServers(options.access).ready()
    return [str(api.server) for api in others if not Certificate(http.served(api.server, api.context)).covers(name)]


def _error(options: Options, check_name: bool) -> str | None:
    own = next((each for each in options.access.on_disk if each.location.name == KUBELET_CLIENT), None)
    if not own or not own.identity:
        return "its kubelet has no valid certificate. Run day2.kubeadm.renew"
    server, context = endpoint(options.new), http.tls(bundle(own.server_cas), own.identity, check_name=check_name)
    progress.waiting_for(f"{server} to answer")
    is_good = clock.until(lambda: not _first_error(server, context), _PATIENCE, 1)
    return None if is_good else _first_error(server, context)


def _first_error(server: Endpoint, context: http.Tls) -> str | None:
    return next(filter(None, (http.probe(server, "/version", context) for _ in range(_TRIES))), None)
