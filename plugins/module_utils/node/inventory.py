"""Which certificates this host uses, where they are, and who checks them."""

from __future__ import annotations

import glob
import logging
import os

from ..config.args import items
from ..config.components import APISERVER, CONTROLLER_MANAGER, ETCD, ETCDS, KUBELET, SCHEDULER
from ..config.flag_rules import serves
from ..config.listeners import urls
from ..config.urls import endpoint, ip_or_none, is_loopback
from ..errors import FormatError, log_and_ignore
from ..pki.certificates import CLIENT, SERVER, certificates_in
from ..pki.kubeconfig import CA as CA_FIELD
from ..pki.kubeconfig import Kubeconfig
from ..pki.trust import NEEDED, OPTIONAL, PRESUMED, Edge
from .certificate_location import (
    CA,
    KUBECONFIG,
    KUBELET_CLIENT,
    KUBELET_SERVING,
    KUBESPRAY_NAME,
    PAIR,
    CertificateLocation,
    key_beside,
)
from .component import Component
from .extras import extras
from .host import Host
from .units import EtcdUnit

log = logging.getLogger(__name__)

# name: (flag, kubeadm's file)
_CAS = {
    "ca": ("client-ca-file", "ca.crt"),
    "front-proxy-ca": ("requestheader-client-ca-file", "front-proxy-ca.crt"),
    "etcd-ca": ("etcd-cafile", "etcd/ca.crt"),
}
# name: (certificate's flag, key's flag, family, usage). kubeadm's file is NAME.crt.
_APISERVER_PAIRS = {
    "apiserver": ("tls-cert-file", "tls-private-key-file", "ca", SERVER),
    "apiserver-kubelet-client": ("kubelet-client-certificate", "kubelet-client-key", "ca", CLIENT),
    "front-proxy-client": ("proxy-client-cert-file", "proxy-client-key-file", "front-proxy-ca", CLIENT),
    "apiserver-etcd-client": ("etcd-certfile", "etcd-keyfile", "etcd-ca", CLIENT),
}
_KUBECONFIGS = {"controller-manager.conf": CONTROLLER_MANAGER, "scheduler.conf": SCHEDULER}
KUBEADM_NAMES = (
    *_CAS, *_APISERVER_PAIRS, *_KUBECONFIGS, "etcd-server", "etcd-peer", "etcd-healthcheck-client", "admin.conf",
    "super-admin.conf", KUBELET_CLIENT, KUBELET_SERVING,
)  # fmt: skip


def locations(host: Host) -> list[CertificateLocation]:
    return _Survey(host).found


def _checked_by(component: Component | None, flag: str, weight: str = NEEDED) -> list[Edge]:
    path = component.path(flag) if component else ""
    return [Edge(f"{component.name}'s --{flag}", path, weight, flag)] if component and path else []


def _presumed(verifier: str, path: str) -> list[Edge]:
    return [Edge(verifier, path, PRESUMED)] if path else []


class _Survey:
    """Collects a host's certificate locations in `found`, from its components' flags and kubeadm's usual names."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.found: list[CertificateLocation] = []
        self._by_path: dict[str, CertificateLocation] = {}
        api = host.components.get(APISERVER)
        self.api = api if api and api.flags else None
        self.kubelets_ca = host.kubelet.client_ca if host.kubelet else ""
        known = (self.api.path("client-ca-file") if self.api else "") or self.kubelets_ca
        folders = [os.path.dirname(known), f"{host.dir}/pki", f"{host.dir}/ssl", host.dir]
        self.pki = next(
            (each for each in folders if each and (known or glob.glob(f"{glob.escape(each)}/*.crt"))), folders[1]
        )
        self.cas = {name: self._api_path(flag, default) for name, (flag, default) in _CAS.items()}
        self.cas["ca"] = known or self.cas["ca"]
        self.to_api = _checked_by(self.api, "client-ca-file") or _presumed("the API server", self.cas["ca"])
        self._control_plane()
        for name in ETCDS:
            if name in host.components and host.components[name].flags:
                self._etcd(host.components[name])
        self._etcd_by_convention()
        self._kubelet()
        self._join_families()
        self._extras()
        self._servers_of_kubeconfigs()
        self.found.sort(key=lambda location: location.kind != CA)

    def _api_path(self, flag: str, default: str) -> str:
        return self.api.path(flag) if self.api else f"{self.pki}/{default}"

    def _control_plane(self) -> None:
        users = [APISERVER] if self.api else []
        for name, path in self.cas.items():
            self._ca(name, path, users, needed=bool(users))
        for name, (cert, key, family, usage) in _APISERVER_PAIRS.items():
            paths = self._api_path(cert, f"{name}.crt"), self._api_path(key, f"{name}.key")
            # The kubeconfigs check the serving certificate. Their edges are added last.
            usual = Edge(f"whoever checks {name}", self.cas[family], OPTIONAL if usage == SERVER else PRESUMED)
            edges = self._verifiers_of(name) or ([usual] if usual.bundle else [])
            self._add(CertificateLocation(name, PAIR, *paths, edges, [usage], users, [family]), needed=bool(users))
        for edge in _checked_by(self.host.components.get(CONTROLLER_MANAGER), "root-ca-file"):
            self._ca("ca", edge.bundle, [CONTROLLER_MANAGER])
        self._kubeconfig("admin.conf", f"{self.host.dir}/admin.conf", [], needed=bool(users) and self.host.live)
        self._kubeconfig("super-admin.conf", f"{self.host.dir}/super-admin.conf", [], needed=False)
        for name, owner in _KUBECONFIGS.items():
            component = self.host.components.get(owner)
            path = component.path("kubeconfig") if component else ""
            self._kubeconfig(name, path or f"{self.host.dir}/{name}", [owner] if component else [], needed=bool(path))

    def _verifiers_of(self, name: str) -> list[Edge]:
        """Return the verifiers on this host of one of the API server's certificates.

        This host's kubelet stands for all kubelets, and the controller-manager's root CA for all pods.
        """
        components = self.host.components
        return {
            "apiserver": _checked_by(components.get(CONTROLLER_MANAGER), "root-ca-file"),
            "apiserver-kubelet-client": [Edge("the kubelet", self.kubelets_ca)] if self.kubelets_ca else [],
            "front-proxy-client": _checked_by(self.api, "requestheader-client-ca-file"),
            "apiserver-etcd-client": [
                edge
                for member in map(components.get, ETCDS)
                if member and self._is_dialled(member)
                for edge in _checked_by(member, "trusted-ca-file")
            ],
        }[name]

    def _is_dialled(self, member: Component) -> bool:
        """Return whether this host's API server is a client of this etcd member."""
        servers = urls(self.api.flags, "etcd-servers") if self.api else []
        own = [*urls(member.flags, "advertise-client-urls"), *urls(member.flags, "listen-client-urls")]
        return any(url in own or (is_loopback(url.host) and serves(own, url)) for url in servers)

    def _etcd(self, member: Component) -> None:
        users, ca = [member.name], member.path("trusted-ca-file")
        tools_ca = member.environment.get("ETCDCTL_CACERT", "") if isinstance(member, EtcdUnit) else ""
        by_clients = _checked_by(self.api, "etcd-cafile") if self._is_dialled(member) else []
        verifiers = {
            # etcd's gateway dials the member itself with the serving certificate, so that needs both usages too.
            "etcd-server": [
                *(by_clients or _presumed("etcdctl", tools_ca)),
                *_checked_by(member, "trusted-ca-file", OPTIONAL),
            ],
            "etcd-peer": _checked_by(member, "peer-trusted-ca-file"),
        }
        for job, prefix in (("etcd-server", ""), ("etcd-peer", "peer-")):
            trusted = member.path(f"{prefix}trusted-ca-file")
            self._ca("etcd-ca", trusted, users)
            pair = member.path(f"{prefix}cert-file"), member.path(f"{prefix}key-file")
            usages = [SERVER, CLIENT] if trusted else [SERVER]
            self._add(CertificateLocation(job, PAIR, *pair, verifiers[job], usages, users, ["etcd-ca"]))
        self._ca("etcd-ca", tools_ca, [], needed=False)
        admin = member.environment.get("ETCDCTL_CERT", "") if isinstance(member, EtcdUnit) else ""
        checker = admin or os.path.join(os.path.dirname(member.path("cert-file") or ca), "healthcheck-client.crt")
        self._etcd_client("etcd-healthcheck-client", checker, ca, needed=bool(admin))

    def _etcd_by_convention(self) -> None:
        """Add etcd certificates that no manifest or unit names: those of a member with no manifest, and a CNI's."""
        member = self.host.components.get(ETCD)
        stacked = not self.api or any(is_loopback(url.host) for url in urls(self.api.flags, "etcd-servers"))
        if stacked and not (member and member.flags):
            for job in ("server", "peer", "healthcheck-client"):
                path, edges = f"{self.pki}/etcd/{job}.crt", _presumed(ETCD, f"{self.pki}/etcd/ca.crt")
                usages = [CLIENT] if job.endswith("client") else [SERVER, CLIENT]
                self._add(
                    CertificateLocation(f"etcd-{job}", PAIR, path, key_beside(path), edges, usages, [], ["etcd-ca"]),
                    False,
                )
        if self.host.live:
            folder = self.host.etcd_cert_dir
            keys = [] if member else glob.glob(f"{glob.escape(folder)}/node-*-key.pem")
            for path in (
                f"{folder}/node-{self.host.name}.pem",
                *sorted(key[: -len("-key.pem")] + ".pem" for key in keys),
            ):
                self._etcd_client("apiserver-etcd-client", path, f"{folder}/ca.pem", needed=False)

    def _etcd_client(self, job: str, path: str, ca: str, needed: bool) -> None:
        if self._add(
            CertificateLocation(job, PAIR, path, key_beside(path), _presumed(ETCD, ca), [CLIENT], [], ["etcd-ca"]),
            needed,
        ):
            self._ca("etcd-ca", ca, [])

    def _kubelet(self) -> None:
        kubelet = self.host.kubelet
        if not kubelet:
            self._kubeconfig(KUBELET_CLIENT, f"{self.host.dir}/kubelet.conf", [], needed=False)
            return
        self._ca("ca", kubelet.client_ca, [KUBELET])
        self._kubeconfig(KUBELET_CLIENT, kubelet.kubeconfig, [KUBELET], needed=True)
        cert, key = kubelet.serving_pair
        if self.host.exists(cert) or kubelet.setting("tls-cert-file", "tlsCertFile"):
            by_api = _checked_by(self.api, "kubelet-certificate-authority")
            for edge in by_api:
                self._ca("ca", edge.bundle, [APISERVER])
            edges = [Edge("whoever trusts the cluster's CA", self.cas["ca"], OPTIONAL), *by_api]
            self._add(CertificateLocation(KUBELET_SERVING, PAIR, cert, key, edges, [SERVER], [KUBELET], ["ca"]))

    def _join_families(self) -> None:
        """Where one CA file serves two families, put the certificates that it verifies in both."""
        for location in self.found:
            for edge in location.edges:
                if edge.weight == OPTIONAL:
                    continue
                ca = self._by_path.get(os.path.realpath(edge.bundle), location)
                location.families, ca.families = (
                    _union(location.families, ca.families),
                    _union(ca.families, location.families),
                )

    def _extras(self) -> None:
        for location in list(extras(self.host, set(self._by_path))):
            if location.kind == KUBECONFIG and os.path.realpath(location.path) not in self._by_path:
                location.edges = [Edge(edge.verifier, edge.bundle, OPTIONAL, edge.flag) for edge in self.to_api]
            if not location.inline or not any(
                self._holds(each, location.inline) for each in self.found if each.kind == CA
            ):
                self._add(location)

    def _holds(self, ca: CertificateLocation, data: bytes) -> bool:
        with log_and_ignore(log, f"the CAs in {ca.path} cannot be compared", FormatError):
            return set(certificates_in(data)) <= set(certificates_in(ca.inline or self.host.read(ca.path)))
        return False

    def _servers_of_kubeconfigs(self) -> None:
        """Make each kubeconfig a verifier of the certificate that the API server presents at its address."""
        usual = next((location for location in self.found if location.job == "apiserver"), None)
        if not usual:
            return
        for location in self.found:
            if location.kind == KUBECONFIG:
                server = self._by_sni(location) or usual
                edge = Edge(location.name, self._cas_of(location), PRESUMED if location.families else OPTIONAL)
                server.edges = [*server.edges, edge]
                location.server = server if location.families else None

    def _cas_of(self, config: CertificateLocation) -> str:
        """Return the file with a kubeconfig's CAs. Only an extra's pod may see that file under another path."""
        with log_and_ignore(log, f"the CA file that {config.path} names is unknown", FormatError):
            named = Kubeconfig(self.host.read(config.path) or b"").referenced(CA_FIELD) if config.to_host else ""
            return config.named(named) or config.path
        return config.path

    def _by_sni(self, config: CertificateLocation) -> CertificateLocation | None:
        """Return the certificate in --tls-sni-cert-key that matches a kubeconfig's server name, if any."""
        if not self.api:
            return None
        for given in self.api.flags.get("tls-sni-cert-key", []):
            paths, _, names = given.partition(":")
            path = self.api.host_path(paths.partition(",")[0].strip())
            with log_and_ignore(log, f"the server name in {config.path} is unknown", FormatError):
                parsed = Kubeconfig(self.host.read(config.path) or b"")
                name = str(parsed.cluster.get("tls-server-name") or endpoint(parsed.server).host)
                listed = items({"": [names]}, "")
                own = [] if listed or ip_or_none(name) else certificates_in(self.host.read(path))[:1]
                if {name, f"*.{name.partition('.')[2]}"} & set(listed) or any(each.covers(name) for each in own):
                    return self._by_path.get(os.path.realpath(path))
        return None

    def _ca(self, family: str, path: str, users: list[str], needed: bool = True) -> None:
        self._add(CertificateLocation(family, CA, path, key_beside(path), used_by=users, families=[family]), needed)

    def _kubeconfig(self, name: str, path: str, users: list[str], needed: bool) -> None:
        self._add(CertificateLocation(name, KUBECONFIG, path, "", self.to_api, [CLIENT], users, ["ca"]), needed)

    def _add(self, location: CertificateLocation, needed: bool = True) -> bool:
        """List a location, and return whether it is listed. One that is not `needed` must exist, or its key must."""
        if not location.path or not (
            needed or any(path and self.host.exists(path) for path in (location.path, location.key_path))
        ):
            return False
        real = os.path.realpath(location.path)
        twin = location if location.inline else self._by_path.setdefault(real, location)
        if twin is not location:
            for name in ("edges", "usages", "used_by", "families"):
                setattr(twin, name, _union(getattr(twin, name), getattr(location, name)))
            return True
        location.job = location.name if location.families else ""
        stem, extension = os.path.splitext(os.path.basename(real))
        if extension == ".pem" and KUBESPRAY_NAME.fullmatch(stem):
            location.name = stem
        taken, base = {each.name for each in self.found}, location.name
        location.name = next(
            name for name in (base, *(f"{base}.{n + 2}" for n in range(len(taken)))) if name not in taken
        )
        self.found.append(location)
        return True


def _union(one: list, other: list) -> list:
    return list(dict.fromkeys([*one, *other]))
