"""kubeadm's kube-proxy: its kubeconfig, and its rollout while a node is down."""

from __future__ import annotations

import logging

from .. import clock, progress
from ..clients.kube import CONFIG_MAP, NODES, Api
from ..config.pods import is_ready
from ..errors import Day2Error
from ..records import Json
from . import workloads
from .workloads import Workload

log = logging.getLogger(__name__)

WORKLOAD, CONFIG = Workload("kube-system", "DaemonSet", "kube-proxy"), CONFIG_MAP.format("kube-system", "kube-proxy")
KUBECONFIG = "kubeconfig.conf"
_PODS = "/api/v1/namespaces/kube-system/pods"


def kubeconfig(api: Api) -> str:
    return str((api.get(CONFIG) or {}).get("data", {}).get(KUBECONFIG, ""))


def await_rolled(api: Api, timeout: float) -> None:
    """Wait until each node that is Ready has a new pod.

    A node that is down uses up the DaemonSet's budget, so its controller stops. Then we replace the pods one at a time.
    """
    down = {each["metadata"]["name"] for each in api.pages(NODES) if not is_ready(each)}
    if not down:
        workloads.await_rolled(api, WORKLOAD, [], timeout)
        return
    generation = (api.get(WORKLOAD.path) or {})["metadata"]["annotations"]["deprecated.daemonset.template.generation"]
    for node in sorted({pod["spec"].get("nodeName", "") for pod in _pods(api)} - down - {""}):
        _replace_on(api, node, generation, timeout)


def _replace_on(api: Api, node: str, generation: str, timeout: float) -> None:
    def is_new(pod: Json) -> bool:
        return bool(pod["metadata"]["labels"].get("pod-template-generation") == generation)

    for pod in _pods(api, node):
        if not is_new(pod):
            log.debug("replacing kube-proxy's pod on %s", node, extra=progress.CHANGE)
            api.ask("DELETE", f"{_PODS}/{pod['metadata']['name']}", also=(404,))
    progress.waiting_for(f"kube-proxy's new pod on {node}")
    if not clock.until(lambda: any(is_new(pod) and is_ready(pod) for pod in _pods(api, node)), timeout, 0.5):
        raise Day2Error(f"kube-proxy has no new pod on {node} after {timeout:.0f}s. Repair it, then run again.")


def _pods(api: Api, node: str = "") -> list[Json]:
    on_node = f"&fieldSelector=spec.nodeName%3D{node}" if node else ""
    return api.items(f"{_PODS}?labelSelector=k8s-app%3Dkube-proxy{on_node}")
