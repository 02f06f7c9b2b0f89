"""Read which release of each component a host would start."""

from __future__ import annotations

import re

from ..config.components import ETCDS, KUBELET
from ..node import processes
from ..node.component import Component
from ..node.host import Host
from ..node.programs import is_binary
from ..node.static_pod import StaticPod
from ..node.units import EtcdUnit
from . import stopping


def versions_on(host: Host) -> dict[str, str]:
    """Map each component to its pod's image, or to the version that its program prints. An unknown one is empty."""
    return {name: _version(each) for name, each in host.components.items() if name != KUBELET}


def _version(component: Component) -> str:
    if isinstance(component, StaticPod) and component.manifest:
        return str(component.manifest.container.get("image"))
    process = component.process() if component.name in ETCDS else None
    if process:
        return ".".join(map(str, stopping.version_of(process) or ()))
    if not isinstance(component, EtcdUnit) or not component.argv or not _is_etcd(component.argv[0]):
        return ""
    found = re.search(r"etcd Version: (\S+)", processes.output([component.argv[0], "--version"])[1])
    return found[1] if found else ""


def _is_etcd(path: str) -> bool:
    return path.endswith("/etcd") and is_binary(path)
