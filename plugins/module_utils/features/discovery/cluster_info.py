"""Read what a joining node must know: the API's address and its CA."""

from __future__ import annotations

import logging
from typing import Any

from ...clients.kube import CLUSTER_INFO
from ...engine.host_options import HostOptions as Options
from ...errors import Day2Error
from ...pki.certificates import bundle, load_certificates
from ...pki.kubeconfig import CA, Kubeconfig
from ...records import Json

log = logging.getLogger(__name__)

STEP = "cluster_info"


def run(options: Options) -> Json:
    """Read both from the cluster-info ConfigMap, or else from admin.conf.

    `port` is the API server's own, which a balancer may not share.
    """
    access = options.access
    api = access.api()
    port = api.server.port if api else 6443
    warnings = []
    try:
        published = api.get(CLUSTER_INFO) if api and not api.health_error() else None
        if published:
            config = Kubeconfig(published.get("data", {}).get("kubeconfig", ""))
            return _found("cluster-info", port, config.server, bundle(load_certificates(config.embedded(CA) or b"")))
    except Day2Error as error:
        log.debug("cluster-info cannot be read, so admin.conf is used: %s", error)
        warnings.append(f"kube-public/cluster-info cannot be read on {access.host.name}: {str(error).rstrip('.')}.")
    admin = next(
        (each for each in access.statuses if each.location.name == "admin.conf" and each.config and each.server_cas),
        None,
    )
    if not admin or not admin.config:
        raise Day2Error(
            f"{access.host.name} has neither a working API server nor a readable admin.conf.", unavailable=True
        )
    return {**_found("disk", port, admin.config.server, bundle(admin.server_cas)), "warnings": warnings}


def _found(source: str, port: int, server: str, ca: bytes) -> dict[str, Any]:
    return {"changed": False, "source": source, "port": port, "server": server, "ca_data": ca.decode()}
