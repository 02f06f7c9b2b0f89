"""The smoke tests: cheap requests that show what /readyz does not. One that passed before a turn must pass after."""

from __future__ import annotations

import functools
import logging
from typing import Callable, Iterable, Iterator, NamedTuple, Sequence

from ..clients import http
from ..clients.kube import CLUSTER_INFO, Api
from ..cluster.access import Access
from ..errors import Day2Error
from ..node.host import Host
from ..records import Json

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
_ANONYMOUS_FLAGS = ("anonymous-auth", "authentication-config", "authorization-mode", "authorization-config")
_DAEMON_SETS = "/apis/apps/v1/namespaces/kube-system/daemonsets"
_AS_THEIR_CONTROLLER = {"Impersonate-User": "system:serviceaccount:kube-system:daemon-set-controller"}
# This pod meets the strictest of the Pod Security Standards.
POD_SPEC = {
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
}


class Inconclusive(Day2Error):
    """A test's request has failed in a way that says nothing of the test's claim."""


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
    # Whether it is left out where there is no earlier result to compare with, as after a restore.
    only_compared: bool = False
    # Whether a cluster may fail it on purpose, so that a failure before the turn is worth no warning.
    may_be_off: bool = False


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

    claim = "a joining node can read cluster-info with no credentials"
    yield SmokeTest("cluster-info", claim, _shows_cluster_info, _ANONYMOUS_FLAGS, only_compared=True, may_be_off=True)
    yield from _daemon_set_tests(api)

    for kind, rest in (("configmaps", {}), ("pods", {"spec": POD_SPEC})):
        ask: Callable[[Api], object] = functools.partial(_admits, kind, {"metadata": {"name": NAME}, **rest})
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


def _shows_cluster_info(api: Api) -> None:
    api.anonymous().ask("GET", CLUSTER_INFO)


def _daemon_set_tests(api: Api) -> Iterator[SmokeTest]:
    try:
        daemon_sets = api.items(_DAEMON_SETS)
    except Day2Error as error:
        claim = "it lists kube-system's DaemonSets, to try their pods"
        yield _unknown("daemonsets", claim, error)._replace(only_compared=True)
        return
    for each in daemon_sets:
        name, ask = each["metadata"]["name"], functools.partial(_admits_pod_of, each)
        claim = f"it admits new pods of the DaemonSet kube-system/{name}"
        yield SmokeTest(f"daemonset-{name}", claim, ask, _ADMISSION_FLAGS, only_compared=True)


def _admits_pod_of(daemon_set: Json, api: Api) -> None:
    """Create its pod in a dry run, as its controller would. Only a refusal fails: a webhook may merely be away."""
    name, template = daemon_set["metadata"]["name"], daemon_set["spec"]["template"]
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": name, "uid": daemon_set["metadata"]["uid"]}
    metadata = {key: template.get("metadata", {}).get(key) for key in ("labels", "annotations")}
    metadata.update(generateName=f"{name}-", ownerReferences=[{**owner, "controller": True}])
    path, pod = "/api/v1/namespaces/kube-system/pods?dryRun=All", {"metadata": metadata, "spec": template["spec"]}
    try:
        reply = api.ask("POST", path, pod, headers=_AS_THEIR_CONTROLLER, also=(403, 422))
    except Day2Error as error:
        raise Inconclusive(str(error)) from None
    if reply.status in (403, 422):
        raise Day2Error(f"{api.server} answers {reply.summary}")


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
