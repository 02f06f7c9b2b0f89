"""Find the workloads of kube-system that lack available pods."""

from __future__ import annotations

from typing import Iterator

from ...clients.kube import Api
from ...errors import Day2Error
from ...records import Json


def unavailable(api: Api) -> Iterator[str]:
    for kind in ("Deployment", "DaemonSet", "StatefulSet"):
        try:
            workloads = api.items(f"/apis/apps/v1/namespaces/kube-system/{kind.lower()}s")
        except Day2Error as error:
            yield f"The state of kube-system's {kind}s is unknown ({str(error).rstrip('.')}). Run again."
            continue
        for workload in workloads:
            name, (available, wanted) = workload["metadata"]["name"], _pod_counts(kind, workload)
            if available < wanted:
                yield (
                    f"The {kind} kube-system/{name} has {available} of {wanted} pods available. Repair what"
                    f" `kubectl -n kube-system describe {kind.lower()} {name}` and its pods' events name."
                )


def _pod_counts(kind: str, workload: Json) -> tuple[int, int]:
    """Return how many pods are available, and how many should be. The API leaves out a count of zero."""
    status = workload.get("status", {})
    if kind == "DaemonSet":
        return status.get("numberAvailable", 0), status.get("desiredNumberScheduled", 0)
    return status.get("availableReplicas", 0), workload["spec"].get("replicas", 1)
