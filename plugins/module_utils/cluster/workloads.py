"""Find the pods that have run since before a change of trust, and restart their workloads."""

from __future__ import annotations

import logging
from typing import Iterator, NamedTuple

from .. import clock, progress
from ..clients.kube import Api
from ..errors import Day2Error
from ..records import Json

log = logging.getLogger(__name__)

AT_A_TIME = 3
_MARK = "day2.kubeadm/restarted-after"
_APPS = "/apis/apps/v1/namespaces/{}/{}s/{}"
_PATCH = {"Content-Type": "application/merge-patch+json"}


class Workload(NamedTuple):
    namespace: str
    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"

    @property
    def path(self) -> str:
        return _APPS.format(self.namespace, self.kind.lower(), self.name)


def older_pods(api: Api, since: str) -> list[str]:
    return [_label(pod) for pod in _older(api, since)]


def restart(api: Api, since: str, timeout: float, check_mode: bool) -> Json:
    """Restart the workloads that own a pod older than `since`, a few at a time.

    The annotation that restarts them holds `since`, so a repeat restarts nothing again and only goes on waiting.
    """
    owners: dict[str, Workload | None] = {}
    pods_of: dict[Workload | None, list[str]] = {}
    for pod in _older(api, since):
        pods_of.setdefault(_rolling_owner(api, pod, owners), []).append(_label(pod))
    bare = pods_of.pop(None, [])
    due = [] if check_mode else sorted(filter(None, pods_of))
    for start in range(0, len(due), AT_A_TIME):
        batch = due[start : start + AT_A_TIME]
        for each in batch:
            log.debug("restarting %s, for its pods %s", each, pods_of[each])
            annotate_pods(api, each, {_MARK: since})
        for each in batch:
            await_rolled(api, each, pods_of[each], timeout)
    warnings = []
    if bare:
        listed = ", ".join(bare[:20]) + (", ..." if len(bare) > 20 else "")
        warnings.append(f"No workload that rolls by itself owns these pods, so restart them yourself: {listed}")
    verb = "would restart" if check_mode else "restarted"
    return {
        "changed": bool(pods_of),
        "msg": f"{verb} {', '.join(map(str, pods_of))}" if pods_of else "",
        "warnings": warnings,
    }


def annotate_pods(api: Api, workload: Workload, annotations: Json) -> None:
    """Set annotations in a workload's template. A new value makes it replace its pods."""
    body = {"spec": {"template": {"metadata": {"annotations": annotations}}}}
    api.ask("PATCH", workload.path, body, 30, _PATCH, also=(404,))


def has_rolled(workload: Json) -> bool:
    spec, status = workload["spec"], workload.get("status", {})
    if workload["kind"] == "DaemonSet":
        wanted, counts = status.get("desiredNumberScheduled", 0), ("updatedNumberScheduled", "numberAvailable")
    else:
        wanted, counts = spec.get("replicas", 1), ("updatedReplicas", "availableReplicas")
    is_seen = status.get("observedGeneration", 0) >= workload["metadata"]["generation"]
    return (
        is_seen and all(status.get(name, 0) == wanted for name in counts) and status.get("replicas", wanted) == wanted
    )


def await_rolled(api: Api, workload: Workload, old_pods: list[str], timeout: float) -> None:
    """Wait until the workload has rolled and its old pods have gone. The timeout counts from its last progress."""
    seen, deadline = None, 0.0
    # A StatefulSet's new pod has the old one's name.
    waiting = [] if workload.kind == "StatefulSet" else list(old_pods)
    while True:
        found = api.get(workload.path)
        if not found:
            return
        while (
            has_rolled(found)
            and waiting
            and not api.get("/api/v1/namespaces/{}/pods/{}".format(*waiting[-1].split("/")))
        ):
            waiting.pop()
        if has_rolled(found) and not waiting:
            return
        updated = found.get("status", {}).get("updatedReplicas", found.get("status", {}).get("updatedNumberScheduled"))
        if not deadline or updated != seen:
            seen, deadline = updated, clock.now() + timeout
        if clock.now() > deadline:
            raise Day2Error(
                f"{workload} has made no progress for {timeout:.0f}s since its restart, so no further workload was"
                " restarted. Repair it, then run again."
            )
        progress.waiting_for(f"{workload} to roll: {updated or 0} pods are updated")
        clock.sleep(1)


def _older(api: Api, since: str) -> Iterator[Json]:
    """Yield the pods that started before `since` and mount a token or the cluster's CA. Static pods have neither."""
    for pod in api.pages("/api/v1/pods?fieldSelector=status.phase%3DRunning"):
        statuses = [*pod["status"].get("containerStatuses", []), *pod["status"].get("initContainerStatuses", [])]
        starts = [each["state"]["running"]["startedAt"] for each in statuses if "running" in each["state"]]
        volumes = str(pod["spec"].get("volumes"))
        if min(starts, default=since) < since and ("serviceAccountToken" in volumes or "kube-root-ca.crt" in volumes):
            yield pod


def _rolling_owner(api: Api, pod: Json, known: dict[str, Workload | None]) -> Workload | None:
    """Return the workload that replaces this pod when its template changes, if there is one. `known` is a cache."""
    owner = _controller(pod)
    if owner and owner.path not in known:
        top = _controller(api.get(owner.path) or {}) if owner.kind == "ReplicaSet" else owner
        spec = (api.get(top.path) or {}).get("spec") if top and top.kind != "ReplicaSet" else None
        strategy = (spec or {}).get("updateStrategy", {})
        is_manual = strategy.get("type") == "OnDelete" or strategy.get("rollingUpdate", {}).get("partition")
        known[owner.path] = top if spec and not is_manual and not spec.get("paused") else None
    return known[owner.path] if owner else None


def _controller(owned: Json) -> Workload | None:
    metadata = owned.get("metadata", {})
    owners = (each for each in metadata.get("ownerReferences", []) if each.get("controller"))
    return next(
        (
            Workload(metadata["namespace"], each["kind"], each["name"])
            for each in owners
            if each["apiVersion"] == "apps/v1"
        ),
        None,
    )


def _label(pod: Json) -> str:
    return f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"
