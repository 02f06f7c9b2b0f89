"""Read which release of each component a host would start."""

from __future__ import annotations

import logging
import re

from ..config.components import ETCDS, KUBELET
from ..node import processes
from ..node.component import Component
from ..node.host import Host
from ..node.static_pod import StaticPod
from ..node.units import EtcdUnit
from . import stopping

log = logging.getLogger(__name__)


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
    """Say whether this is the etcd binary. A script of that name would start a container whatever it is asked."""
    try:
        with open(path, "rb") as file:
            return path.endswith("/etcd") and file.read(4) == b"\x7fELF"
    except OSError as error:
        log.debug("%s cannot be read, so its version is unknown: %s", path, error)
        return False
