"""Cheap real requests that show what /readyz does not. One that worked before a turn must work after it."""

from __future__ import annotations

import contextlib
import functools
from typing import Callable, Iterator, NamedTuple, Sequence

from ..clients import http
from ..clients.kube import Api
from ..cluster import stored
from ..cluster.access import Access
from ..config.encryption import FLAG as ENCRYPTION
from ..errors import Day2Error
from ..node.encryption import encryption_of
from ..node.host import Host

NAME = "day2-witness"
# The account has no rights, and a token is not stored anywhere.
_TOKEN = "/api/v1/namespaces/kube-public/serviceaccounts/default/token"
_SECRETS = "/api/v1/namespaces/kube-system/secrets"
_WORKERS = "/api/v1/nodes?limit=5&labelSelector=%21node-role.kubernetes.io%2Fcontrol-plane"
_TOKEN_FLAGS = (
    *("service-account-issuer", "api-audiences", "service-account-key-file", "service-account-signing-key-file"),
    *("etcd-prefix", "etcd-servers"),
)
_ADMISSION_FLAGS = ("enable-admission-plugins", "disable-admission-plugins", "admission-control-config-file")
_ROUTE_FLAGS = ("egress-selector-config-file", "service-cluster-ip-range", "enable-aggregator-routing")
_KUBELET_FLAGS = ("kubelet-certificate-authority", "kubelet-preferred-address-types", "kubelet-client-certificate")
_PROXY_FLAGS = ("proxy-client-cert-file", "requestheader-client-ca-file", "requestheader-allowed-names")
# It meets the strictest of the Pod Security Standards.
_POD = {
    "metadata": {"name": NAME},
    "spec": {
        "automountServiceAccountToken": False,
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [
            {
                "name": NAME,
                "image": f"{NAME}:1",
                "resources": {"limits": {"cpu": "10m", "memory": "16Mi"}},
                "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
            }
        ],
    },
}


class SmokeTest(NamedTuple):
    name: str
    # What holds if it passes.
    claim: str
    # It raises if the server fails it.
    ask: Callable[[Api], object]
    # Whoever insists on one of these flags gives it up.
    flags: Sequence[str]
    # Whether it needs something outside the control plane, which may break by itself during a turn.
    outside: bool = False
    # Whether it is worth asking again for a while.
    may_lag: bool = True


def smoke_tests_for(
    access: Access, view: Host, api: Api, peers: Sequence[Api], thorough: bool = False
) -> Iterator[SmokeTest]:
    """`api` is a server that is ready now, and `peers` are the ready ones on other hosts.

    With `thorough`, or when the keys change, lists are read to their end.
    """
    token = _common_token([api, *peers])
    yield SmokeTest("old-tokens", "it accepts existing service-account tokens", _accepts(token), _TOKEN_FLAGS)
    yield SmokeTest("new-tokens", "the others accept its tokens", functools.partial(_mints, peers), _TOKEN_FLAGS)

    switch = stored.switch_of(access.host, view)
    listed = switch.resources if switch else ["secrets", *encryption_of(view).resources]
    for resource in dict.fromkeys("configmaps" if "*" in each else each for each in listed):
        lists = functools.partial(_lists, resource, None if switch or thorough else 1)
        yield SmokeTest(f"list-{resource}", f"it can list {resource}", lists, [ENCRYPTION])
    if switch and peers:
        writes = functools.partial(_writes, peers)
        yield SmokeTest("new-secrets", "the others can read its Secrets", writes, [ENCRYPTION], may_lag=False)

    for kind, body in (("configmaps", {"metadata": {"name": NAME}}), ("pods", _POD)):
        ask: Callable[[Api], object] = functools.partial(_admits, kind, body)
        yield SmokeTest(f"admit-{kind}", f"it admits {kind}", ask, [*_ADMISSION_FLAGS, *_ROUTE_FLAGS], outside=True)
    workers, versions = [], []
    try:
        workers = _workers(api)
    except Day2Error as error:
        yield _unknown("kubelet-workers", "it lists the workers, to reach one's kubelet", error)
    try:
        versions = _aggregated(api)
    except Day2Error as error:
        yield _unknown("api-services", "it lists the aggregated APIs, to reach each", error)
    for node in dict.fromkeys([*_own_node(view), *workers[:1]]):
        ask = _gets(f"/api/v1/nodes/{node}/proxy/healthz")
        yield SmokeTest(f"kubelet-{node}", f"it reaches {node}'s kubelet", ask, [*_KUBELET_FLAGS, *_ROUTE_FLAGS], True)
    for version in versions:
        ask = _gets(f"/apis/{version}")
        yield SmokeTest(f"api-{version}", f"it reaches {version}", ask, [*_PROXY_FLAGS, *_ROUTE_FLAGS], outside=True)


def mint(api: Api) -> str:
    reply = api.ask("POST", _TOKEN, {"spec": {"expirationSeconds": 7200}})
    return str(reply.json.get("status", {}).get("token"))


def _accepts(token: str) -> Callable[[Api], object]:
    def ask(api: Api) -> None:
        if not token:
            mint(api)  # which says why there is none
        review = api.ask("POST", "/apis/authentication.k8s.io/v1/tokenreviews", {"spec": {"token": token}})
        status = review.json.get("status", {})
        if not status.get("authenticated"):
            raise Day2Error(f"{api.server} would answer 401 to the token ({status.get('error') or 'no reason given'})")

    return ask


def _common_token(servers: Sequence[Api]) -> str:
    """One that all accept. Failing that, another host's: this one may be the odd one out."""
    token = ""
    for minter in servers:
        with contextlib.suppress(Day2Error):
            token = mint(minter)
            http.in_parallel(_accepts(token), servers)
            break
    return token


def _mints(peers: Sequence[Api], api: Api) -> None:
    _on_those_that_answer(_accepts(mint(api)), [api, *peers])


def _writes(peers: Sequence[Api], api: Api) -> None:
    """The only witness that writes. It is asked only when the encryption keys change."""
    try:
        api.ask("POST", _SECRETS, {"metadata": {"name": NAME}}, also=(409,))
        _on_those_that_answer(_gets(f"{_SECRETS}/{NAME}"), peers)
    finally:
        api.ask("DELETE", f"{_SECRETS}/{NAME}", also=(404,))


def _on_those_that_answer(ask: Callable[[Api], object], servers: Sequence[Api]) -> None:
    """A server that has gone down meanwhile is the gate's business."""

    def one(api: Api) -> None:
        try:
            ask(api)
        except Day2Error:
            if not api.health_error():
                raise

    http.in_parallel(one, servers)


def _lists(resource: str, most: int | None, api: Api) -> None:
    """Only names are fetched."""
    name, _, group = resource.partition(".")
    version = (api.get(f"/apis/{group}") or {}).get("preferredVersion", {}).get("groupVersion") if group else ""
    if version or not group:
        api.names(f"/apis/{version}/{name}" if group else f"/api/v1/{name}", most)


def _admits(kind: str, body: object, api: Api) -> None:
    api.ask("POST", f"/api/v1/namespaces/default/{kind}?dryRun=All", body, also=(409,))


def _gets(path: str) -> Callable[[Api], object]:
    return lambda api: api.ask("GET", path)


def _unknown(name: str, claim: str, error: Day2Error) -> SmokeTest:
    """One that always fails, and so reports that others could not be chosen."""

    def ask(_: Api) -> None:
        raise error

    return SmokeTest(name, claim, ask, (), may_lag=False)


def _own_node(host: Host) -> list[str]:
    """This node, unless it will have to wait for a serving certificate."""
    kubelet = host.kubelet
    return [host.node_name] if kubelet and (not kubelet.asks_for_serving or host.exists(kubelet.serving_store)) else []


def _workers(api: Api) -> list[str]:
    """A few that have not gone silent."""
    workers = []
    for node in (api.get(_WORKERS) or {}).get("items", []):
        states = {each["type"]: each["status"] for each in node.get("status", {}).get("conditions", [])}
        if states.get("Ready", "Unknown") != "Unknown":
            workers.append(node["metadata"]["name"])
    return workers


def _aggregated(api: Api) -> list[str]:
    return [
        f"{each['spec']['group']}/{each['spec']['version']}"
        for each in api.items("/apis/apiregistration.k8s.io/v1/apiservices")
        if each["spec"].get("service")
        if any(condition["status"] == "True" for condition in each.get("status", {}).get("conditions", []))
    ]
