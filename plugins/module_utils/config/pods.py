"""What a pod's document says about its owner and its state."""

from __future__ import annotations

from ..records import Json


def label(namespaced: Json) -> str:
    return f"{namespaced['metadata']['namespace']}/{namespaced['metadata']['name']}"


def controller_of(owned: Json) -> Json | None:
    """Return the owner reference of what makes this object again."""
    return next((each for each in owned["metadata"].get("ownerReferences", []) if each.get("controller")), None)


def is_static(pod: Json) -> bool:
    return "kubernetes.io/config.mirror" in pod["metadata"].get("annotations", {})


def is_daemon(pod: Json) -> bool:
    owner = controller_of(pod)
    return bool(owner and owner["kind"] == "DaemonSet")


def is_leaving(pod: Json) -> bool:
    return bool(pod["metadata"].get("deletionTimestamp"))


def has_ended(pod: Json) -> bool:
    return pod.get("status", {}).get("phase") in ("Succeeded", "Failed")


def must_leave(pod: Json) -> bool:
    """Say whether a drain removes this pod. Static pods and those of DaemonSets stay, and so do finished ones."""
    return not (has_ended(pod) or is_static(pod) or is_daemon(pod))


def is_ready(pod_or_node: Json) -> bool:
    conditions = pod_or_node.get("status", {}).get("conditions") or []
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)
