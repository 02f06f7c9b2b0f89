"""Note what a node ran before its drain, and say afterwards what is not back yet."""

from __future__ import annotations

from typing import Iterable, Mapping, Sequence

from ...clients import http
from ...clients.kube import NODES, Api
from ...cluster.cordon import Cordon
from ...config import pods
from ...records import Json
from .forecast import Pod


def pods_on(api: Api, node: str) -> Iterable[Json]:
    return api.pages(f"/api/v1/pods?fieldSelector=spec.nodeName%3D{node}")


def boot_id_of(node: Json) -> str:
    return str(node.get("status", {}).get("nodeInfo", {}).get("bootID", ""))


def available_now(api: Api, leaving: Sequence[Pod]) -> dict[str, int]:
    """Return, by API path, the available pods of these pods' workloads, and the healthy ones of their budgets."""
    paths = list(dict.fromkeys(pod.workload for pod in leaving if pod.workload))
    counts = {path: _counts(found)[0] for path, found in zip(paths, http.in_parallel(api.get, paths)) if found}
    return {**counts, **{budget.path: budget.healthy for pod in leaving for budget in pod.budgets}}


def ready_daemons(on_node: Iterable[Json]) -> dict[str, str]:
    return dict(_containers(pod) for pod in on_node if pods.is_daemon(pod) and pods.is_ready(pod))


def node_error(api: Api, name: str, cordon: Cordon, boot_id: str) -> str:
    """Say why the node should take no pods yet, or return "". `boot_id` is its host's, if that is known.

    After a quick reboot the API still shows the node and its pods as ready. So that counts only with the new boot id,
    and with new containers. A DaemonSet may need a pod that only this node can take, and is then not waited for yet.
    """
    node = api.get(f"{NODES}/{name}") or {}
    if boot_id and boot_id_of(node) != boot_id:
        return "its kubelet has not reported the host's boot id"
    if not pods.is_ready(node):
        return "it is not Ready"
    return "" if cordon.has_stranded else _daemons_error(api, name, cordon)


def work_error(api: Api, name: str, cordon: Cordon) -> str:
    """Say what the drain has disturbed that is not back, or return ""."""
    return _daemons_error(api, name, cordon) or _workloads_error(api, cordon.available)


def _daemons_error(api: Api, name: str, cordon: Cordon) -> str:
    has_rebooted = boot_id_of(api.get(f"{NODES}/{name}") or {}) != cordon.boot_id
    for pod in filter(pods.is_daemon, pods_on(api, name)):
        owner, containers = _containers(pod)
        is_stale = has_rebooted and containers == cordon.daemons.get(owner)
        if owner in cordon.daemons and (is_stale or not pods.is_ready(pod)):
            return f"the DaemonSet's pod {pods.label(pod)} is not ready again"
    return ""


def _workloads_error(api: Api, before: Mapping[str, int]) -> str:
    """Name a workload that has fewer available pods than before, unless it has been scaled down. Or return ""."""
    paths = list(before)
    for path, found in zip(paths, http.in_parallel(api.get, paths)):
        available, wanted = _counts(found) if found else (0, 0)
        if found and available < min(before[path], wanted):
            return f"{found['kind']} {pods.label(found)} has {available} available pods, and had {before[path]}"
    return ""


def _counts(found: Json) -> tuple[int, int]:
    """Return how many pods of a workload or a budget are available, and how many there should be."""
    status = found.get("status", {})
    if found["kind"] == "PodDisruptionBudget":
        return status.get("currentHealthy", 0), status.get("expectedPods", 0)
    return status.get("availableReplicas", 0), found["spec"].get("replicas", 1)


def _containers(pod: Json) -> tuple[str, str]:
    """Return the uid of a pod's controller, and the ends of its containers' ids."""
    ids = sorted(each.get("containerID", "")[-12:] for each in pod["status"].get("containerStatuses", []))
    return str((pods.controller_of(pod) or {}).get("uid")), ",".join(ids)
