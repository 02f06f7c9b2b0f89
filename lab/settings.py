"""Where the lab keeps its files, and what it is made of."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parent
HOME = Path(os.environ.get("DAY2_LAB_DIR", "/var/cache/day2-lab"))
RUNNING = HOME / "running"
INVENTORY = RUNNING / "inventory"
RELEASES = HOME / "releases"
SSH_CONFIG = HOME / "ssh_config"

KUBERNETES = os.environ.get("DAY2_LAB_KUBERNETES", "1.34.3")
# A Python installation for Ansible to use on the hosts, instead of Debian's.
PYTHON = os.environ.get("DAY2_LAB_PYTHON", "")
DEBIAN = "trixie"
NAMESPACE = "day2lab"
NETWORK = "192.0.2"
NETWORK6 = "2001:db8:"
VIP, BALANCER_PORT = f"{NETWORK}.200", 8443
USER = "ops"
# An emulated host that is starting its control plane can stay silent for a long time.
EMULATED_SSH_TIMEOUT = 120
# The lab makes its own images. The name is reserved, so nothing can ever be pulled in their place.
IMAGES = "images.invalid"


class LabError(Exception):
    """The lab cannot go on. The message says why."""


@dataclass(frozen=True)
class Layout:
    """A set of hosts, and how Kubernetes is put on them."""

    control_plane: tuple[str, ...]
    workers: tuple[str, ...] = ()
    systemd_etcd: tuple[str, ...] = ()
    spares: tuple[str, ...] = ()
    # Hosts have no IPv4 address but the loopback's.
    ipv6: bool = False
    # With balancers, a pod network, Services and a workload.
    production: bool = False
    # Older releases to begin with. With `kubernetes`, the cluster has kubeadm's own addons if it has a pod network.
    kubernetes: str | None = None
    etcd_tag: str | None = None
    has_endpoint: bool = True

    @property
    def balanced(self) -> list[str]:
        """The hosts behind the balancers: those of the control plane, and the spares that are named like them."""
        return [host for host in self.hosts if host.startswith("cp")]

    @property
    def hosts(self) -> list[str]:
        return sorted({*self.control_plane, *self.workers, *self.systemd_etcd, *self.spares})

    @property
    def has_addons(self) -> bool:
        return self.production and bool(self.kubernetes)

    @property
    def gateway(self) -> str:
        return f"{NETWORK6}:1" if self.ipv6 else f"{NETWORK}.1"

    @property
    def hosts_file(self) -> str:
        return "127.0.0.1 localhost\n" + "".join(f"{self.address(host)} {host}\n" for host in self.hosts)

    @property
    def endpoint(self) -> str:
        first = self.address(self.control_plane[0])
        if self.production and self.has_endpoint:
            return f"{VIP}:{BALANCER_PORT}"
        return f"[{first}]:6443" if self.ipv6 else f"{first}:6443"

    def address(self, host: str) -> str:
        return f"{NETWORK6}:{address(host).rpartition('.')[2]}" if self.ipv6 else address(host)


THREE = ("cp1", "cp2", "cp3")
LAYOUTS = {
    "stacked": Layout(THREE, ("w1",), spares=("w2",)),
    "single": Layout(("cp1",), ("w1",)),
    "five": Layout((*THREE, "cp4", "cp5")),
    "kubespray": Layout(("cp1", "cp2"), ("w1",), ("e1", "e2", "e3"), spares=("w2",)),
    "colocated": Layout(THREE, ("w1",), THREE, spares=("w2",)),
    "ipv6": Layout(THREE, ("w1",), ipv6=True),
    "balanced": Layout(THREE, ("w1",), production=True),
    "roomy": Layout(THREE, ("w1", "w2"), spares=("w3",), production=True),
    "lone": Layout(("cp1",), ("w1",), production=True),
    "behind": Layout(("cp1",), ("w1",), kubernetes="1.34.0"),
    "patch": Layout(THREE, ("w1",), kubernetes="1.34.0", etcd_tag="3.4.23-0"),
    "kubespray-behind": Layout(("cp1", "cp2"), ("w1",), ("e1",), kubernetes="1.34.0"),
    "twin": Layout(("cp1",), ("w1",), production=True, kubernetes="1.33.4"),
    "previous": Layout(THREE, ("w1",), spares=("w3",), production=True, kubernetes="1.33.4"),
    "old": Layout(THREE, ("w1",), spares=("w3",), production=True, kubernetes="1.32.3"),
    "growing": Layout(("cp1",), ("w1",), spares=THREE[1:], production=True, kubernetes="1.34.3", has_endpoint=False),
    "fleet": Layout(("cp1",), spares=tuple(f"w{n}" for n in range(1, 51))),
}


def address(host: str) -> str:
    kind = host.rstrip("0123456789")
    return f"{NETWORK}.{ {'cp': 10, 'e': 30, 'w': 100}[kind] + int(host[len(kind) :]) }"
