"""Read the cluster's name, endpoint and version from a control-plane host's files. The API may be down."""

from __future__ import annotations

import logging

from ..config.args import last
from ..config.components import APISERVER, CONTROLLER_MANAGER
from ..errors import Day2Error, log_and_ignore
from ..pki.kubeconfig import Kubeconfig
from .host import Host
from .static_pod import StaticPod

log = logging.getLogger(__name__)


def cluster_identity(host: Host) -> dict[str, str]:
    """Return `cluster_name`, `endpoint` and `version`, without those that this host cannot tell."""
    api, manager = host.components.get(APISERVER), host.components.get(CONTROLLER_MANAGER)
    if not isinstance(api, StaticPod):
        return {}
    name, server = last(manager.flags if manager else {}, "cluster-name"), ""
    with log_and_ignore(log, "admin.conf does not describe the cluster", Day2Error, OSError):
        admin = Kubeconfig(host.read(f"{host.dir}/admin.conf") or b"")
        names = (each.get("name") for each in admin.config["clusters"] if each.get("cluster") is admin.cluster)
        name, server = name or str(next(names, None) or ""), admin.server
    image = str(api.manifest.container.get("image", "")) if api.manifest else ""
    tag = image.partition("@")[0].rpartition("/")[2].partition(":")[2]
    found = {"cluster_name": name, "endpoint": "" if "@" in server else server, "version": tag}
    return {key: value for key, value in found.items() if value}
