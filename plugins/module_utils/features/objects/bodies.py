"""Turn a stored object into one that can be created, and compare two. Pure functions."""

from __future__ import annotations

from typing import Any

from ...records import Json
from .kinds import CLAIM, JOB, POD, SECRET, SERVICE, VOLUME

# Marks an object that a restore has created and not yet completed, so that the next run can complete it.
PENDING = "day2.kubeadm/restore-pending"
TOKEN = "kubernetes.io/service-account-token"
_KEPT_METADATA = ("name", "namespace", "labels", "annotations", "finalizers")
# Controllers write these labels and annotations about one incarnation of an object.
_BOOKKEEPING = (
    PENDING,
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "pv.kubernetes.io/bind-completed",
    "pv.kubernetes.io/bound-by-controller",
    "volume.kubernetes.io/selected-node",
    "kubernetes.io/service-account.uid",
    "kubernetes.io/legacy-token-last-used",
    "kubernetes.io/legacy-token-invalid-since",
)
_JOB_UIDS = ("controller-uid", "batch.kubernetes.io/controller-uid")


def stripped(kind: str, stored: Json) -> Json:
    """Return the object without its owners, and without what the cluster has filled in. This edits `stored`."""
    metadata = {key: stored["metadata"][key] for key in _KEPT_METADATA if key in stored["metadata"]}
    body = {**stored, "metadata": metadata}
    _drop(body, "status")
    _drop(metadata.get("annotations"), *_BOOKKEEPING)
    _drop(metadata.get("labels"), *_BOOKKEEPING)
    spec = body.get("spec", {})
    if kind == JOB and not spec.get("manualSelector"):
        _drop(spec, "selector")
        _drop(metadata.get("labels"), *_JOB_UIDS)
        _drop(spec["template"].get("metadata", {}).get("labels"), *_JOB_UIDS)
    elif kind == POD:
        _drop(spec, "nodeName", "ephemeralContainers")
    elif kind == VOLUME:
        _drop(spec.get("claimRef"), "uid", "resourceVersion")
    elif kind == SECRET and body.get("type") == TOKEN:
        _drop(body.get("data"), "token", "ca.crt", "namespace")
    return body


def differences(kind: str, archived: Json, live: Json) -> list[str]:
    """Name the fields in which two stripped objects differ, two levels deep. A Secret's keys are not named."""
    names = []
    for key in _differing(archived, live):
        one, other = archived.get(key) or {}, live.get(key) or {}
        if isinstance(one, dict) and isinstance(other, dict) and (kind != SECRET or key == "metadata"):
            names += [f"{key}.{inner}" for inner in _differing(one, other)]
        else:
            names.append(key)
    return [name for name in names if name != "metadata.finalizers"]


def is_pending(body: Json | None) -> bool:
    return body is not None and PENDING in (body["metadata"].get("annotations") or {})


def is_being_deleted(body: Json) -> bool:
    return bool(body["metadata"].get("deletionTimestamp"))


def volume_of(kind: str, body: Json) -> str:
    """Return the volume that a claim is bound to, or "" for any other object."""
    return str(body["spec"].get("volumeName") or "") if kind == CLAIM else ""


def addresses_of(kind: str, body: Json) -> set[str]:
    """Return the cluster IPs and node ports that a Service holds, in words, or nothing for any other object."""
    if kind != SERVICE:
        return set()
    spec = body["spec"]
    ports = [spec.get("healthCheckNodePort"), *(each.get("nodePort") for each in spec.get("ports") or [])]
    ips = [each for each in spec.get("clusterIPs") or [] if each != "None"]
    return {*(f"cluster IP {each}" for each in ips), *(f"node port {each}" for each in ports if each)}


def give_up(service: Json, addresses: set[str]) -> None:
    """Take these addresses out of a Service, so that the API server gives it new ones."""
    spec = service["spec"]
    if any(f"cluster IP {each}" in addresses for each in spec.get("clusterIPs") or []):
        _drop(spec, "clusterIP", "clusterIPs")
    for holder, key in ((spec, "healthCheckNodePort"), *((each, "nodePort") for each in spec.get("ports") or [])):
        if f"node port {holder.get(key)}" in addresses:
            del holder[key]


def _differing(one: Json, other: Json) -> list[str]:
    return [key for key in sorted({*one, *other}) if _or_none(one.get(key)) != _or_none(other.get(key))]


def _or_none(value: Any) -> Any:
    return None if value in ({}, []) else value


def _drop(mapping: Json | None, *keys: str) -> None:
    for key in keys:
        (mapping or {}).pop(key, None)
