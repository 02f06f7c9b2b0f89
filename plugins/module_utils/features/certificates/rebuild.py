"""Work out the subject, SANs and lifetime of a certificate that has been deleted."""

from __future__ import annotations

import glob
import ipaddress
import logging
import os
from datetime import timedelta
from typing import Iterator

from ...clients import http
from ...config.args import items, last
from ...config.components import APISERVER, ETCD
from ...config.listeners import secure_endpoint, urls
from ...config.urls import WILDCARDS, endpoint
from ...errors import Day2Error, FormatError
from ...node.certificate_location import KUBELET_CLIENT, KUBESPRAY_NAME
from ...node.certificate_status import CertificateStatus
from ...node.host import Host
from ...node.static_pod import StaticPod
from ...pki.certificates import NODE, NODES, Certificate, Identity, chain_to, load_certificates
from ...pki.issue import YEAR, leaf_identity, lifetime_of, renamed
from ...pki.kubeconfig import Kubeconfig

log = logging.getLogger(__name__)

_ADMINS = "the administrators' group"
# job: (CN, O), as kubeadm issues them
_CLIENTS = {
    "apiserver-kubelet-client": ("kube-apiserver-kubelet-client", _ADMINS),
    "front-proxy-client": ("front-proxy-client", None),
    "apiserver-etcd-client": ("kube-apiserver-etcd-client", None),
    "etcd-healthcheck-client": ("kube-etcd-healthcheck-client", None),
    "admin.conf": ("kubernetes-admin", _ADMINS),
    "super-admin.conf": ("kubernetes-super-admin", "system:masters"),
    "controller-manager.conf": ("system:kube-controller-manager", None),
    "scheduler.conf": ("system:kube-scheduler", None),
}


def template(host: Host, status: CertificateStatus) -> tuple[Identity, timedelta]:
    """Return the identity and lifetime for a missing certificate's replacement.

    The best source is the certificate itself, if a process still serves it; then similar certificates beside it; then
    kubeadm's defaults.
    """
    location = status.location
    served = _served(host) if location.job == "apiserver" else None
    if served and chain_to(served, [], status.trusted):
        log.debug("rebuilding %s from the certificate that the API server still serves", location.name)
        return served, lifetime_of(served, status.trusted[0])
    kubespray = KUBESPRAY_NAME.fullmatch(location.name)
    if kubespray:
        common_name = f"etcd-{kubespray[1]}-{kubespray[2].partition('.')[0]}"
        peer = next(_siblings(host, status), None)
        if peer:
            log.debug("rebuilding %s from %s, in the same folder", location.name, peer.subject)
            return renamed(peer, common_name), lifetime_of(peer)
        return leaf_identity(
            common_name, [], _etcd_sans(host) if ETCD in host.components else [], location.usages
        ), YEAR
    if location.job in _CLIENTS:
        common_name, group = _CLIENTS[location.job]
        groups = [_administrators(host) if group == _ADMINS else group] if group else []
        return leaf_identity(common_name, groups, [], location.usages), YEAR
    if location.job == KUBELET_CLIENT:
        return leaf_identity(NODE + host.node_name, [NODES], [], location.usages), YEAR
    if location.job == "apiserver":
        return leaf_identity("kube-apiserver", [], _apiserver_sans(host), location.usages), YEAR
    return leaf_identity(host.node_name, [], _etcd_sans(host), location.usages), YEAR


def server_for(host: Host, status: CertificateStatus) -> str:
    """Return the API server's URL for a kubeconfig that has been deleted."""
    api = host.components.get(APISERVER)
    known = _server_in(host, "admin.conf") or _server_in(host, "super-admin.conf")
    if api and not (known and "admin" in status.location.name):
        local = secure_endpoint(APISERVER, api.flags)
        return str(local._replace(host=last(api.flags, "advertise-address") or local.dialable.host))
    known = known or _server_in(host, "cluster-info-discovery-kubeconfig.yaml")
    if not known:
        raise Day2Error(
            f"{status.location.path} does not exist, and nothing on this host names the API server. Restore it"
        )
    return known


def _served(host: Host) -> Certificate | None:
    api = host.components.get(APISERVER)
    try:
        if api and api.process():
            return Certificate(http.served(secure_endpoint(APISERVER, api.flags).dialable, http.tls()))
    except Day2Error as error:
        log.debug("the certificate that the API server serves is unknown: %s", error)
    return None


def _siblings(host: Host, status: CertificateStatus) -> Iterator[Certificate]:
    """Yield the other etcd certificates in the folder. Kubespray gives them all the same SANs and usages."""
    folder = glob.escape(os.path.dirname(status.location.path))
    paths = [path for kind in ("member", "admin", "node") for path in sorted(glob.glob(f"{folder}/{kind}-*.pem"))]
    for path in paths:
        try:
            leaf = load_certificates(host.read(path) or b"")[0]
            if chain_to(leaf, [], status.trusted):
                yield leaf
        except FormatError as error:
            log.debug("%s cannot serve as a template: %s", path, error)


def _administrators(host: Host) -> str:
    api = host.components.get(APISERVER)
    version = api.manifest.version if isinstance(api, StaticPod) and api.manifest else None
    recent = version >= (1, 29) if version else host.exists(f"{host.dir}/super-admin.conf")
    return "kubeadm:cluster-admins" if recent else "system:masters"


def _server_in(host: Host, name: str) -> str:
    try:
        return Kubeconfig(host.read(f"{host.dir}/{name}") or b"").server
    except FormatError as error:
        log.debug("%s names no API server: %s", name, error)
        return ""


def _apiserver_sans(host: Host) -> list[str]:
    flags = host.components[APISERVER].flags if APISERVER in host.components else {}
    service = "kubernetes.default.svc"
    issuer = endpoint(last(flags, "service-account-issuer")).host
    names = [host.node_name, "kubernetes", "kubernetes.default", service]
    names.append(issuer if issuer.startswith(service + ".") else f"{service}.cluster.local")
    try:
        names += [
            str(ipaddress.ip_network(cidr, strict=False)[1]) for cidr in items(flags, "service-cluster-ip-range")[:1]
        ]
    except ValueError:
        log.debug("--service-cluster-ip-range is no network, so the API's Service address is left out of the SANs")
    configs = ("admin.conf", "kubelet.conf", "controller-manager.conf", "scheduler.conf")
    names += [last(flags, "advertise-address"), *(endpoint(_server_in(host, name)).host for name in configs)]
    return [name for name in names if name]


def _etcd_sans(host: Host) -> list[str]:
    flags = host.components[ETCD].flags if ETCD in host.components else {}
    advertised = [
        url.host for name in ("advertise-client-urls", "initial-advertise-peer-urls") for url in urls(flags, name)
    ]
    return [name for name in (host.node_name, "localhost", *advertised, "127.0.0.1", "::1") if name not in WILDCARDS]
