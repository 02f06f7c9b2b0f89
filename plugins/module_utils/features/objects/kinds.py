"""Which objects are left alone, and in which order the others are created. Pure functions."""

from __future__ import annotations

import enum

from ...cluster.resources import Resource
from ...records import Json

NAMESPACE, ACCOUNT, SECRET, CONFIG_MAP = "Namespace", "ServiceAccount", "Secret", "ConfigMap"
VOLUME, CLAIM, SERVICE, ENDPOINTS = "PersistentVolume", "PersistentVolumeClaim", "Service", "Endpoints"
POD, JOB, CRD = "Pod", "Job.batch", "CustomResourceDefinition.apiextensions.k8s.io"

BY_CONTROLLER = "left to their controllers"
FINISHED = "finished"
BEING_DELETED = "were being deleted"
SHORT_LIVED = "short-lived, or kept by the cluster itself"
SKIPPED = "in day2_skip_objects"

_SHORT_LIVED = (
    *("Event", "Event.events.k8s.io", "Lease.coordination.k8s.io", "LeaseCandidate.coordination.k8s.io"),
    *("Node", "CSINode.storage.k8s.io", "CSIStorageCapacity.storage.k8s.io", "VolumeAttachment.storage.k8s.io"),
    *("CertificateSigningRequest.certificates.k8s.io", "PodCertificateRequest.certificates.k8s.io"),
    *("IPAddress.networking.k8s.io", "ResourceSlice.resource.k8s.io", "StorageVersion.internal.apiserver.k8s.io"),
    "ComponentStatus",
)
_MADE_BY_CONTROLLERS = (POD, "ReplicaSet.apps", "ControllerRevision.apps", "EndpointSlice.discovery.k8s.io")
WORKLOADS = (
    *("Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "ReplicationController"),
    *(POD, JOB, "CronJob.batch"),
)
# The quota comes last, since it refuses what it counts until its controller has seen it.
_FOUNDATIONS = (
    *(ACCOUNT, SECRET, CONFIG_MAP, "Role.rbac.authorization.k8s.io", "RoleBinding.rbac.authorization.k8s.io"),
    *(CLAIM, SERVICE, ENDPOINTS, "NetworkPolicy.networking.k8s.io", "LimitRange", "ResourceQuota"),
)
_EXTENSION_GROUPS = ("admissionregistration.k8s.io", "apiregistration.k8s.io")


class Stage(enum.IntEnum):
    """A stage begins only when all objects of the one before exist."""

    # What workloads and operators would otherwise miss, or make anew and empty.
    FOUNDATIONS = 1
    # A custom resource may have to wait for a webhook that one of these workloads serves.
    APPLICATIONS = 2
    # These would send requests to pods that do not run yet.
    EXTENSIONS = 3


def kind_of(resource: Resource) -> str:
    """Return the kind with its group, such as Deployment.apps."""
    return f"{resource.kind}.{resource.group}" if resource.group else resource.kind


def place_of(resource: Resource, is_custom: bool) -> tuple[Stage, int]:
    """Return the stage in which a resource's objects are created, and their rank within it."""
    kind = kind_of(resource)
    if resource.group in _EXTENSION_GROUPS:
        return Stage.EXTENSIONS, 0
    if is_custom:
        return Stage.APPLICATIONS, 1
    if kind in WORKLOADS:
        return Stage.APPLICATIONS, 2
    if not resource.is_namespaced:
        return Stage.FOUNDATIONS, {NAMESPACE: 0, CRD: 1}.get(kind, 2)
    if kind in _FOUNDATIONS:
        return Stage.FOUNDATIONS, 3 + _FOUNDATIONS.index(kind)
    return Stage.APPLICATIONS, 0


def is_short_lived(resource: Resource) -> bool:
    return kind_of(resource) in _SHORT_LIVED


def reason_in_metadata(resource: Resource, metadata: Json) -> str | None:
    """Say why an object is left alone, as far as its metadata shows, or return None."""
    kind, owners = kind_of(resource), metadata.get("ownerReferences") or []
    controller = next((each["kind"] for each in owners if each.get("controller")), None)
    if is_short_lived(resource) or (kind, metadata["name"]) == (CONFIG_MAP, "kube-root-ca.crt"):
        return SHORT_LIVED
    if metadata.get("deletionTimestamp"):
        return BEING_DELETED
    if (controller and kind in _MADE_BY_CONTROLLERS) or (kind, controller) == (JOB, "CronJob"):
        return BY_CONTROLLER
    # Such as the claim of an ephemeral volume, which would keep the next pod of that name from starting.
    if owners and all(each["kind"] == POD for each in owners) and kind not in (SECRET, CONFIG_MAP):
        return BY_CONTROLLER
    return None


def reason_in_body(resource: Resource, body: Json) -> str | None:
    """Say why an object is left alone, where that takes more than its metadata, or return None."""
    kind = kind_of(resource)
    if kind == POD and body.get("status", {}).get("phase") in ("Succeeded", "Failed"):
        return FINISHED
    if kind == JOB and conditions_of(body) & {"Complete", "Failed", "SuccessCriteriaMet", "FailureTarget"}:
        return FINISHED
    if kind == SECRET and body.get("type") == "bootstrap.kubernetes.io/token":
        return SHORT_LIVED
    return None


def conditions_of(body: Json) -> set[str]:
    """Return the types of the conditions that are true."""
    return {each["type"] for each in body.get("status", {}).get("conditions") or [] if each["status"] == "True"}
