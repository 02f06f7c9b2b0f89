"""Approve the kubelets' requests for serving certificates. Kubernetes signs them, but approves none by itself."""

from __future__ import annotations

import base64
import logging
from typing import Collection, Iterable, Mapping, NamedTuple

from ..clients.kube import REQUESTS, Api, requester
from ..config.args import items, last
from ..config.components import APISERVER
from ..config.urls import endpoint
from ..node.authorities import trusted_in
from ..pki.serving import allowed_names, refusal_reason
from ..records import Json
from .access import Access

log = logging.getLogger(__name__)

_APPROVED = {"type": "Approved", "status": "True", "reason": "Day2Approved", "message": "It matches the inventory."}


class Verdicts(NamedTuple):
    # The nodes whose requests were approved, and a sentence on each request that was not.
    approved: list[str]
    refused: list[str]


def names_for(access: Access, hosts: Mapping[str, Json]) -> dict[str, list[str]]:
    """Return the names that each node may ask for. `hosts` is what the inventory says."""
    host, api = access.host, access.host.components[APISERVER]
    nodes = {
        node["metadata"]["name"]: [each["address"] for each in node.get("status", {}).get("addresses") or []]
        for node in access.ready_api().pages("/api/v1/nodes")
    }
    api_names = [
        *(name for leaf in trusted_in(host, api.path("tls-cert-file"))[:1] for name in leaf.sans),
        *(endpoint(each.config.server).host for each in access.on_disk if each.config and each.leaf),
        *(endpoint(url).host for url in items(api.flags, "etcd-servers")),
    ]
    known = dict(hosts)
    if host.name in known:
        own = [*known[host.name]["names"], host.node_name, last(api.flags, "advertise-address", host.node_name)]
        known[host.name] = {**known[host.name], "names": own}
    return allowed_names(known, nodes, api_names, items(api.flags, "service-cluster-ip-range"))


def approve(api: Api, requests: Iterable[Json], allowed: Mapping[str, Collection[str]], acts: bool = True) -> Verdicts:
    """Approve the requests that ask only for allowed names. None is denied: it may be meant for another approver."""
    verdicts = Verdicts([], [])
    for request in requests:
        name, spec = request["metadata"]["name"], request["spec"]
        why = refusal_reason(spec, base64.b64decode(spec["request"]), allowed)
        log.debug("the certificate request %s: %s", name, why or "it matches the inventory")
        if why:
            verdicts.refused.append(f"The request {name} for a kubelet's serving certificate is not approved: {why}.")
            continue
        verdicts.approved.append(requester(request))
        if acts:
            # The body has the request's version and uid, so this cannot approve another that has taken its name.
            api.ask(
                "PUT", f"{REQUESTS}/{name}/approval", {**request, "status": {"conditions": [_APPROVED]}}, also=(409,)
            )
    return verdicts
