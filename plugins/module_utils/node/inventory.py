"""Which certificates this host uses, and where they are."""

from __future__ import annotations

import glob
import os
import re
from dataclasses import dataclass, field

from ..config.components import APISERVER, CONTROLLER_MANAGER, ETCD, ETCDS, KUBELET, SCHEDULER
from ..config.listeners import urls
from ..config.urls import is_loopback
from ..pki.certificates import CLIENT, SERVER
from .component import Component
from .host import Host
from .units import EtcdUnit

CA, PAIR, KUBECONFIG = "ca", "pair", "kubeconfig"
KUBELET_CLIENT, KUBELET_SERVING = "kubelet.conf", "kubelet-serving"
KUBESPRAY_NAME = re.compile(r"(member|admin|node)-(.+)")

# name: (flag, kubeadm's file)
_CAS = {
    "ca": ("client-ca-file", "ca.crt"),
    "front-proxy-ca": ("requestheader-client-ca-file", "front-proxy-ca.crt"),
    "etcd-ca": ("etcd-cafile", "etcd/ca.crt"),
}
# name: (certificate's flag, key's flag, CA, usage). kubeadm's file is NAME.crt.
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


@dataclass
class Slot:
    """A place where a certificate belongs."""

    name: str
    kind: str
    path: str
    key_path: str = ""
    ca_path: str = ""
    usages: list[str] = field(default_factory=list)
    used_by: list[str] = field(default_factory=list)
    # Which CA it hangs from (ca, etcd-ca or front-proxy-ca), and kubeadm's name for its job.
    family: str = ""
    job: str = ""


def slots(host: Host) -> list[Slot]:
    return _Survey(host).found


def key_beside(path: str) -> str:
    stem, extension = os.path.splitext(path)
    return f"{stem}-key.pem" if extension == ".pem" else f"{stem}.key"


class _Survey:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.found: list[Slot] = []
        api = host.components.get(APISERVER)
        self.api = api if api and api.flags else None
        known = (self.api.path("client-ca-file") if self.api else "") or (
            host.kubelet.client_ca if host.kubelet else ""
        )
        folders = [os.path.dirname(known), f"{host.dir}/pki", f"{host.dir}/ssl", host.dir]
        self.pki = next(
            (each for each in folders if each and (known or glob.glob(f"{glob.escape(each)}/*.crt"))), folders[1]
        )
        self.cas = {name: self._api_path(flag, default) for name, (flag, default) in _CAS.items()}
        self.cas["ca"] = known or self.cas["ca"]
        self._control_plane()
        for name in ETCDS:
            if name in host.components and host.components[name].flags:
                self._etcd(host.components[name])
        self._etcd_by_convention()
        self._kubelet()
        self.found.sort(key=lambda slot: slot.kind != CA)

    def _api_path(self, flag: str, default: str) -> str:
        return self.api.path(flag) if self.api else f"{self.pki}/{default}"

    def _control_plane(self) -> None:
        users = [APISERVER] if self.api else []
        for name, path in self.cas.items():
            self._add(Slot(name, CA, path, key_beside(path), used_by=users, family=name), needed=bool(users))
        for name, (cert, key, ca, usage) in _APISERVER_PAIRS.items():
            paths = self._api_path(cert, f"{name}.crt"), self._api_path(key, f"{name}.key")
            self._add(Slot(name, PAIR, *paths, self.cas[ca], [usage], users, ca), needed=bool(users))
        self._kubeconfig("admin.conf", f"{self.host.dir}/admin.conf", [], needed=bool(users) and self.host.live)
        self._kubeconfig("super-admin.conf", f"{self.host.dir}/super-admin.conf", [], needed=False)
        for name, owner in _KUBECONFIGS.items():
            component = self.host.components.get(owner)
            path = component.path("kubeconfig") if component else ""
            self._kubeconfig(name, path or f"{self.host.dir}/{name}", [owner] if component else [], needed=bool(path))

    def _etcd(self, member: Component) -> None:
        users = [member.name]
        for job, prefix in (("etcd-server", ""), ("etcd-peer", "peer-")):
            ca = member.path(f"{prefix}trusted-ca-file")
            self._add(Slot("etcd-ca", CA, ca, key_beside(ca), used_by=users, family="etcd-ca"))
            # etcd's gateway dials the member itself with the serving certificate, so both usages are needed.
            pair = member.path(f"{prefix}cert-file"), member.path(f"{prefix}key-file")
            self._add(Slot(job, PAIR, *pair, ca, [SERVER, CLIENT] if ca else [SERVER], users, "etcd-ca"))
        ca = member.path("trusted-ca-file")
        admin = member.environment.get("ETCDCTL_CERT", "") if isinstance(member, EtcdUnit) else ""
        checker = admin or os.path.join(os.path.dirname(ca), "healthcheck-client.crt")
        self._etcd_client("etcd-healthcheck-client", checker, ca, needed=bool(admin))

    def _etcd_by_convention(self) -> None:
        """Files that no manifest or unit names: those of a member whose manifest is away, and a CNI's."""
        member = self.host.components.get(ETCD)
        stacked = not self.api or any(is_loopback(url.host) for url in urls(self.api.flags, "etcd-servers"))
        if stacked and not (member and member.flags):
            ca = f"{self.pki}/etcd/ca.crt"
            for job, usages in (
                ("server", [SERVER, CLIENT]),
                ("peer", [SERVER, CLIENT]),
                ("healthcheck-client", [CLIENT]),
            ):
                path = f"{self.pki}/etcd/{job}.crt"
                self._add(Slot(f"etcd-{job}", PAIR, path, key_beside(path), ca, usages, [], "etcd-ca"), needed=False)
        if self.host.live:
            folder = self.host.etcd_cert_dir
            keys = [] if member else glob.glob(f"{glob.escape(folder)}/node-*-key.pem")
            for path in (
                f"{folder}/node-{self.host.name}.pem",
                *sorted(key[: -len("-key.pem")] + ".pem" for key in keys),
            ):
                self._etcd_client("apiserver-etcd-client", path, f"{folder}/ca.pem", needed=False)

    def _etcd_client(self, job: str, path: str, ca: str, needed: bool) -> None:
        if self._add(Slot(job, PAIR, path, key_beside(path), ca, [CLIENT], [], "etcd-ca"), needed):
            self._add(Slot("etcd-ca", CA, ca, key_beside(ca), family="etcd-ca"))

    def _kubelet(self) -> None:
        kubelet = self.host.kubelet
        if not kubelet:
            self._kubeconfig(KUBELET_CLIENT, f"{self.host.dir}/kubelet.conf", [], needed=False)
            return
        ca = kubelet.client_ca
        self._add(Slot("ca", CA, ca, key_beside(ca), used_by=[KUBELET], family="ca"))
        self._kubeconfig(KUBELET_CLIENT, kubelet.kubeconfig, [KUBELET], needed=True)
        cert, key = kubelet.serving_pair
        if self.host.exists(cert) or kubelet.setting("tls-cert-file", "tlsCertFile"):
            self._add(Slot(KUBELET_SERVING, PAIR, cert, key, self.cas["ca"], [SERVER], [KUBELET], "ca"))

    def _kubeconfig(self, name: str, path: str, users: list[str], needed: bool) -> None:
        self._add(Slot(name, KUBECONFIG, path, "", self.cas["ca"], [CLIENT], users, "ca"), needed)

    def _add(self, slot: Slot, needed: bool = True) -> bool:
        """A file that nothing needs is listed only if it, or its key, is there."""
        if not slot.path or not (needed or any(path and self.host.exists(path) for path in (slot.path, slot.key_path))):
            return False
        real = os.path.realpath(slot.path)
        twin = next((each for each in self.found if os.path.realpath(each.path) == real), None)
        if twin:
            twin.usages = list(dict.fromkeys(twin.usages + slot.usages))
            twin.used_by = list(dict.fromkeys(twin.used_by + slot.used_by))
            return True
        slot.job = slot.name
        stem, extension = os.path.splitext(os.path.basename(real))
        if extension == ".pem" and KUBESPRAY_NAME.fullmatch(stem):
            slot.name = stem
        twins = sum(each.name == slot.name or each.name.startswith(f"{slot.name}.") for each in self.found)
        slot.name += f".{twins + 1}" if twins else ""
        self.found.append(slot)
        return True
