"""The smoke tests: cheap requests that show what /readyz does not. One that passed before a turn must pass after."""

from __future__ import annotations

import functools
import logging
from typing import Callable, Iterable, Iterator, NamedTuple, Sequence

from ..clients import http
from ..clients.kube import Api
from ..cluster.access import Access
from ..errors import Day2Error
from ..node.host import Host

log = logging.getLogger(__name__)

NAME = "day2-witness"
# The account has no rights, and a token is not stored anywhere.
_TOKEN = "/api/v1/namespaces/kube-public/serviceaccounts/default/token"
_WORKERS = "/api/v1/nodes?limit=5&labelSelector=%21node-role.kubernetes.io%2Fcontrol-plane"
_TOKEN_FLAGS = (
    *("service-account-issuer", "api-audiences", "service-account-key-file", "service-account-signing-key-file"),
    *("etcd-prefix", "etcd-servers"),
)
_ADMISSION_FLAGS = ("enable-admission-plugins", "disable-admission-plugins", "admission-control-config-file")
_ROUTE_FLAGS = ("egress-selector-config-file", "service-cluster-ip-range", "enable-aggregator-routing")
_KUBELET_FLAGS = ("kubelet-certificate-authority", "kubelet-preferred-address-types", "kubelet-client-certificate")
_PROXY_FLAGS = ("proxy-client-cert-file", "requestheader-client-ca-file", "requestheader-allowed-names")
# This pod meets the strictest of the Pod Security Standards.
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
    # What is true of the API server if the test passes.
    claim: str
    # The request. It raises if the server fails the test.
    ask: Callable[[Api], object]
    # The test is not required if day2_allow_unsafe_flags lists one of these flags.
    flags: Sequence[str]
    # Whether the test needs something outside the control plane, which may break by itself during a turn.
    outside: bool = False
    # Whether a failure may pass by itself, so that the test is repeated for a while.
    may_lag: bool = True


# The signature of `Feature.smoke_tests`.
ExtraSmokeTests = Callable[[Access, Host, Sequence[Api], bool], Iterable[SmokeTest]]


def smoke_tests_for(
    access: Access, view: Host, api: Api, peers: Sequence[Api], extra: Sequence[ExtraSmokeTests], thorough: bool = False
) -> Iterator[SmokeTest]:
    """Yield the smoke tests that apply. `api` is a server that is ready now, and `peers` are those on other hosts.

    `extra` gives the features' tests. With `thorough`, those read lists to their end.
    """
    token = _common_token([api, *peers])
    yield SmokeTest("old-tokens", "it accepts existing service-account tokens", _accepts(token), _TOKEN_FLAGS)
    yield SmokeTest("new-tokens", "the others accept its tokens", functools.partial(_mints, peers), _TOKEN_FLAGS)

    for more_tests in extra:
        yield from more_tests(access, view, peers, thorough)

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
    """Have the API server issue a service-account token."""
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
    """Return a token that all servers accept, or else the last one issued: the first server may be the wrong one."""
    token = ""
    for minter in servers:
        try:
            token = mint(minter)
            http.in_parallel(_accepts(token), servers)
            break
        except Day2Error as error:
            log.debug("%s issues no token that all servers accept: %s", minter.server, error)
    return token


def _mints(peers: Sequence[Api], api: Api) -> None:
    run_on_ready(_accepts(mint(api)), [api, *peers])


def run_on_ready(ask: Callable[[Api], object], servers: Sequence[Api]) -> None:
    """Send a request to each server. Only a server that is ready can fail it: one that is down is left to the gate."""

    def one(api: Api) -> None:
        try:
            ask(api)
        except Day2Error as error:
            if not api.health_error():
                raise
            log.debug("%s is not ready, so its failure does not count: %s", api.server, error)

    http.in_parallel(one, servers)


def _admits(kind: str, body: object, api: Api) -> None:
    api.ask("POST", f"/api/v1/namespaces/default/{kind}?dryRun=All", body, also=(409,))


def _gets(path: str) -> Callable[[Api], object]:
    return lambda api: api.ask("GET", path)


def _unknown(name: str, claim: str, error: Day2Error) -> SmokeTest:
    """Return a test that always fails, to report that other tests could not be chosen."""

    def ask(_: Api) -> None:
        raise error

    return SmokeTest(name, claim, ask, (), may_lag=False)


def _own_node(host: Host) -> list[str]:
    """Return this node's name, unless its kubelet will have to wait for a serving certificate."""
    kubelet = host.kubelet
    return [host.node_name] if kubelet and (not kubelet.asks_for_serving or host.exists(kubelet.serving_store)) else []


def _workers(api: Api) -> list[str]:
    """Name a few workers whose kubelets still report."""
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
