"""The places in the cluster that have its endpoint: three ConfigMaps, and whatever else names the old address."""

from __future__ import annotations

import json
import logging
import re
from typing import Callable, Iterator

from ...clients.kube import CLUSTER_INFO, KUBEADM_CONFIG, Api
from ...cluster import kube_proxy, workloads
from ...config import documents
from ...config.rewrite import rewrite
from ...config.urls import Endpoint, endpoint, is_loopback
from ...errors import Day2Error
from ...node.kubeadm import cluster_configuration
from ...pki.kubeconfig import Kubeconfig
from ...records import Json

log = logging.getLogger(__name__)

_ANNOTATION = "day2.kubeadm/endpoint"


def published(api: Api) -> Endpoint:
    return endpoint(Kubeconfig((api.get(CLUSTER_INFO) or {}).get("data", {}).get("kubeconfig", "")).server)


def is_due(api: Api, new: Endpoint) -> bool:
    recorded = cluster_configuration(api).get("controlPlaneEndpoint")
    return recorded != _without_scheme(new) or published(api) != new or _proxy_is_due(api, new)


def publish(api: Api, new: Endpoint, timeout: float) -> list[str]:
    """Move the ConfigMaps, and roll kube-proxy. cluster-info comes last, since it tells a rerun the old address."""
    done = []
    if _proxy_is_due(api, new):
        api.update(kube_proxy.CONFIG, _editing(kube_proxy.KUBECONFIG, lambda text: _with_server(text, new)))
        workloads.annotate_pods(api, kube_proxy.WORKLOAD, {_ANNOTATION: str(new)})
        done.append("kube-proxy")
    if _proxy_server(api) == new:
        try:
            kube_proxy.await_rolled(api, timeout)
        except Day2Error as error:
            raise Day2Error(str(error), changed=bool(done)) from None
    if api.update(KUBEADM_CONFIG, _editing("ClusterConfiguration", lambda text: _with_endpoint(text, new))):
        done.append("kubeadm-config")
    if api.update(CLUSTER_INFO, _editing("kubeconfig", lambda text: _with_server(text, new))):
        done.append("cluster-info")
    return done


def users_of(api: Api, old: Endpoint) -> Iterator[str]:
    """Name the ConfigMaps and workloads that have the old address. Those of kubeadm itself keep it as a SAN."""
    pattern = re.compile(rf"(?<![\w.-]){re.escape(old.host)}(?![\w.-])")
    lists = {"ConfigMap": "/api/v1/configmaps"}
    lists.update({kind: f"/apis/apps/v1/{kind.lower()}s" for kind in ("DaemonSet", "Deployment", "StatefulSet")})
    for kind, path in lists.items():
        for each in api.pages(path, size=50):
            label = f"{each['metadata']['namespace']}/{each['metadata']['name']}"
            if label != "kube-system/kubeadm-config" and pattern.search(
                json.dumps(each.get("data") or each.get("spec"))
            ):
                yield f"the {kind} {label}"


def _proxy_server(api: Api) -> Endpoint | None:
    text = kube_proxy.kubeconfig(api)
    return endpoint(Kubeconfig(text).server) if text else None


def _proxy_is_due(api: Api, new: Endpoint) -> bool:
    """A run may have been killed between the ConfigMap and the DaemonSet. Then cluster-info is still the old one."""
    server = _proxy_server(api)
    return bool(server and not is_loopback(server.host) and (server != new or published(api) != new))


def _editing(key: str, edit: Callable[[str], str]) -> Callable[[Json], bool]:
    def change(config_map: Json) -> bool:
        before = config_map["data"][key]
        config_map["data"][key] = edit(before)
        return bool(config_map["data"][key] != before)

    return change


def _with_server(text: str, new: Endpoint) -> str:
    config = Kubeconfig(text)
    config.point_to(str(new))
    return config.render().decode()


def _with_endpoint(text: str, new: Endpoint) -> str:
    return rewrite(
        text, {**documents.load(text, "a ClusterConfiguration"), "controlPlaneEndpoint": _without_scheme(new)}
    )


def _without_scheme(server: Endpoint) -> str:
    return str(server).partition("://")[2]
