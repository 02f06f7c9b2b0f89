"""On a control-plane host: describe the cluster's hosts, let new ones in, and forget those that have gone."""

from __future__ import annotations

import logging
from dataclasses import asdict
from typing import Iterator, Mapping, Sequence

from ... import clock, progress
from ...clients import http
from ...clients.etcd import Etcd, Member
from ...clients.kube import CLUSTER_INFO, LEASE, NODES, Api, address_of, requester
from ...cluster import membership, serving
from ...config.components import APISERVER, ETCDS
from ...config.pods import is_ready
from ...config.releases import tag_of
from ...config.urls import endpoint
from ...engine.gate import Gate
from ...engine.locking import exclusively
from ...errors import Day2Error
from ...node.kubeadm import cluster_configuration, local_etcd
from ...pki.kubeconfig import CA, Kubeconfig
from ...records import Json
from . import bundle, tokens
from .options import Options
from .roster import Target, removal_refusal_reason

log = logging.getLogger(__name__)

# A kubelet renews its Lease every 10 s.
_TWO_RENEWALS = 25
_ROLES = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")


def describe(options: Options) -> Json:
    """Report the cluster's nodes and members, and which of the targets are alive."""
    api = options.access.ready_api()
    configuration, members = cluster_configuration(api), _members(_clusters(options))
    published = Kubeconfig((api.get(CLUSTER_INFO) or {}).get("data", {}).get("kubeconfig", ""))
    return {
        "changed": False,
        "recorded": str(configuration.get("kubernetesVersion", "")),
        "running": tag_of(options.host.components[APISERVER].image),
        "has_endpoint": bool(configuration.get("controlPlaneEndpoint")),
        "server": published.server,
        "server_addresses": sorted(http.addresses_of(endpoint(published.server).host)),
        "ca_data": (published.embedded(CA) or b"").decode(),
        "is_stacked": local_etcd(configuration) is not None,
        "runtime": options.host.kubelet.runtime if options.host.kubelet else "",
        "nodes": {
            each["metadata"]["name"]: {
                "address": address_of(each),
                "is_ready": is_ready(each),
                "is_control_plane": any(role in each["metadata"].get("labels", {}) for role in _ROLES),
            }
            for each in api.pages(NODES)
        },
        "members": {name: [asdict(each) for each in listed] for name, listed in members.items()},
        "alive": dict(_signs_of_life(api, members, options.leaving)),
        "has_tokens": bool(tokens.names(api)),
    }


def forget(options: Options) -> Json:
    """Remove the targets' etcd members and Nodes, unless they are alive."""
    api, clusters, done = options.access.ready_api(), _clusters(options), []
    with exclusively(options, options.access) as lock:
        for name, sign in _signs_of_life(api, _members(clusters), options.leaving):
            raise Day2Error(f"Not removing {name}: {sign}. Switch its host off, then run again.")
        for target in options.leaving:
            for name, etcd in clusters.items():
                done += [f"removed the {name} member {each}" for each in _remove_members(options, etcd, target)]
            if api.ask("DELETE", f"{NODES}/{target.name}", also=(404,)).status != 404:
                done.append(f"deleted the node {target.name}")
        # This frees the lock of a host that was away when it died.
        Gate(options.access, lock, options.allow_downtime).absent_host()
    return {"changed": bool(done), "msg": "; ".join(done)}


def offer(options: Options) -> Json:
    """Give each receiver a token, sealed together with what it needs of this host."""
    api = options.access.ready_api()
    sealed = {
        node: bundle.sealed_for(options.access, tokens.create(api, node), each["public_key"], each["is_trusted"])
        for node, each in options.receivers.items()
    }
    return {"changed": True, "sealed": sealed}


def admit(options: Options) -> Json:
    """Delete our tokens. Approve the new kubelets' serving certificates, and wait until the API server reaches them."""
    api = options.access.ready_api()
    deleted, verdicts, errors = tokens.delete_all(api), serving.Verdicts([], []), {}

    def are_reached() -> bool:
        requests = [each for each in api.serving_requests() if requester(each) in options.nodes]
        if requests:
            latest = serving.approve(api, requests, serving.names_for(options.access, options.kubelet_hosts))
            verdicts.approved.extend(latest.approved)
            verdicts.refused[:] = latest.refused
        for node in options.nodes:
            errors[node] = http.probe(api.server, f"{NODES}/{node}/proxy/healthz", api.context)
        progress.waiting_for("the API server to reach the new kubelets")
        return not any(errors.values())

    if options.nodes and not clock.until(are_reached, options.seconds("timeout"), 0.5):
        failures = (
            f"The API server does not reach the kubelet of {node}: {why}." for node, why in errors.items() if why
        )
        raise Day2Error(" ".join([*failures, *verdicts.refused, "Repair that, then run again."]), changed=deleted)
    approved = ", ".join(sorted(set(verdicts.approved)))
    text = f"approved the serving certificate of {approved}" if approved else ""
    return {"changed": bool(deleted or approved), "msg": text}


def _clusters(options: Options) -> dict[str, Etcd]:
    found = {name: options.access.etcd(name) for name in ETCDS}
    if not any(found.values()):
        raise Day2Error(f"{options.host.name} has no valid certificate for etcd. Run day2.kubeadm.renew.")
    return {name: etcd for name, etcd in found.items() if etcd}


def _members(clusters: Mapping[str, Etcd]) -> dict[str, list[Member]]:
    return {name: etcd.survey_of_one_cluster() for name, etcd in clusters.items()}


def _remove_members(options: Options, etcd: Etcd, target: Target) -> Iterator[str]:
    for member in filter(target.owns, etcd.members()):
        refusal = removal_refusal_reason(etcd.survey_of_one_cluster(), member)
        if refusal:
            raise Day2Error(f"Not removing {target.name}: {refusal}.")
        membership.remove(etcd, member, options.seconds("timeout"))
        yield member.label


def _signs_of_life(
    api: Api, members: Mapping[str, Sequence[Member]], targets: Sequence[Target]
) -> Iterator[tuple[str, str]]:
    for target in (each for each in targets if not each.is_stopped):
        own = (each for listed in members.values() for each in listed if target.owns(each))
        if any(not each.error or http.listening(endpoint(each.peer_urls[0])) for each in own):
            yield target.name, "its etcd member answers"
        elif _renews_lease(api, target.name):
            yield target.name, "its kubelet renews its Lease"


def _renews_lease(api: Api, node: str) -> bool:
    """Watch the Lease, since the clock that wrote it may differ from ours. A Node's status Unknown saves that wait."""

    def renewal() -> object:
        return (api.get(LEASE.format("kube-node-lease", node)) or {}).get("spec", {}).get("renewTime")

    found, before = api.get(f"{NODES}/{node}"), renewal()
    conditions = (found or {}).get("status", {}).get("conditions") or []
    if not found or not before or any((each["type"], each["status"]) == ("Ready", "Unknown") for each in conditions):
        return False
    progress.waiting_for(f"a sign of life from {node}")
    return bool(clock.until(lambda: renewal() != before, _TWO_RENEWALS, 0.5))
