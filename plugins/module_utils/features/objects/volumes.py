"""Decide whether a claim can have its volume again. Pure functions."""

from __future__ import annotations

from ...records import Json
from .bodies import is_being_deleted

PATH = "/api/v1/persistentvolumes/{}"


def refusal_reason(volume: Json | None, name: str, claim: Json) -> str | None:
    """Say why the volume `name` cannot be bound to a claim that is missing from the cluster, or return None."""
    if volume is None:
        return f"its volume {name} is gone"
    holder, policy = volume["spec"].get("claimRef") or {}, volume["spec"].get("persistentVolumeReclaimPolicy")
    if holder and _name(holder) != _name(claim["metadata"]):
        return f"its volume {name} is taken by the claim {_name(holder)}"
    if is_being_deleted(volume):
        return f"its volume {name} is being deleted"
    if holder.get("uid") and policy != "Retain":
        return f"its volume {name} is released with the reclaim policy {policy}, so its data is being deleted"
    return None


def reservation(volume: Json, claim: Json) -> Json | None:
    """Return the merge patch that reserves a volume for the next claim of this name, or None if it is reserved."""
    holder = volume["spec"].get("claimRef")
    if holder and not holder.get("uid"):
        return None
    names = {key: claim["metadata"][key] for key in ("namespace", "name")}
    reference = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **names, "uid": None, "resourceVersion": None}
    return {"metadata": {"resourceVersion": volume["metadata"]["resourceVersion"]}, "spec": {"claimRef": reference}}


def _name(reference: Json) -> str:
    return f"{reference.get('namespace')}/{reference.get('name')}"
