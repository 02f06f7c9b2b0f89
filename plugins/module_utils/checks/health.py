"""Ask a component's own local endpoint whether it works."""

from __future__ import annotations

import logging

from ..clients import http
from ..clients.http import ProbeFailure
from ..cluster.access import Access
from ..config.args import last
from ..config.components import ALL, APISERVER, ETCDS, LEASE_HOLDERS
from ..config.listeners import http_listeners, secure_endpoint, urls
from ..config.urls import Endpoint
from ..errors import Day2Error
from ..node.authorities import trusted_in
from ..node.component import Component
from ..node.units import Kubelet

log = logging.getLogger(__name__)


def error_of(access: Access, component: Component) -> ProbeFailure | None:
    """Say what is wrong with the component, or return None if it is healthy."""
    if not component.process():
        return ProbeFailure.of("it is not running", certain=True)
    try:
        return _own_health(access, component) or failing_probe(component)
    except Day2Error as error:
        return ProbeFailure.of(error)


def serves_old_certificate(access: Access, component: Component) -> str | None:
    """Say why the component is not seen to serve the certificate on disk, or return None."""
    target, path = _serving(component)
    expected = trusted_in(access.host, path)
    if not target or target.scheme != "https" or not expected:
        return None
    try:
        # etcd ends a handshake that brings no client certificate.
        etcd = access.etcd(component.name) if component.name in ETCDS else None
        served = http.served(target, etcd.context if etcd else http.tls())
    except http.Unreachable as error:
        return str(error)
    return (
        None
        if served in [each.der for each in expected] or "tls-sni-cert-key" in component.flags
        else f"{target} does not serve {path}"
    )


def votes(component: Component) -> bool:
    """Say whether an etcd member is healthy on its metrics port, which needs no certificates."""
    plain = [url.dialable for url in urls(component.flags, "listen-metrics-urls") if url.scheme == "http"]
    return component.name in ETCDS and any(
        not http.probe(url, "/health?exclude=NOSPACE", http.tls()) for url in plain[:1]
    )


def is_learner(access: Access, component: Component) -> bool:
    etcd = access.etcd(component.name)
    try:
        return bool(etcd and etcd.call(client_endpoint(component), "maintenance/status", {}).get("isLearner"))
    except Day2Error as error:
        log.debug("whether %s is a learner is unknown: %s", component.name, error)
        return False


def client_endpoint(member: Component) -> Endpoint:
    return http_listeners(member.flags)[0].dialable


def _own_health(access: Access, component: Component) -> ProbeFailure | None:
    if isinstance(component, Kubelet):
        port = int(component.setting("healthz-port", "healthzPort") or 10248)
        target = Endpoint("http", component.setting("healthz-bind-address", "healthzBindAddress"), port).dialable
        return http.probe(target, "/healthz", http.tls()) if port else None
    if component.name in ETCDS:
        etcd = access.etcd(component.name)
        if not etcd:
            return ProbeFailure.of("this host has no valid certificate to ask it with")
        found = etcd.health_error_at(client_endpoint(component))
        if found and "HTTP" in found and is_learner(access, component):
            return etcd.health_error_at(client_endpoint(component), learner=True)
        return found
    if component.name == APISERVER:
        api = access.api()
        return api.health_error() if api else None
    if component.probes() or component.name not in LEASE_HOLDERS:
        return None
    return http.probe(secure_endpoint(component.name, component.flags).dialable, "/healthz", http.tls())


def failing_probe(component: Component) -> ProbeFailure | None:
    """Run the pod's own probes. A pod that fails them seems healthy, until the kubelet kills it minutes later."""
    for target, path in component.probes():
        host = target.host or last(component.flags, "advertise-address")
        found = http.probe(target._replace(host=host).dialable, path, http.tls())
        if found:
            return ProbeFailure.of(f"its probe fails: {found}")
    return None


def _serving(component: Component) -> tuple[Endpoint | None, str]:
    """Return the component's TLS endpoint, and the path of the certificate that it should serve there."""
    if component.name not in ALL:
        return None, ""
    if isinstance(component, Kubelet):
        target = Endpoint(
            "https", component.setting("address", "address"), int(component.setting("port", "port") or 10250)
        )
        return target.dialable, "" if "-current" in component.serving_pair[0] else component.serving_pair[0]
    if component.name in ETCDS:
        return client_endpoint(component), component.path("cert-file")
    return secure_endpoint(component.name, component.flags).dialable, component.path("tls-cert-file")
