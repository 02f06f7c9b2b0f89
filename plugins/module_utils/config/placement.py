"""Match label selectors, and say on which nodes the scheduler could put a pod."""

from __future__ import annotations

from typing import Mapping

from ..records import Json
from .args import number
from .pods import is_ready


def selects(selector: Json | None, labels: Mapping[str, str]) -> bool:
    """Apply a label selector. An absent one selects nothing, and an empty one everything."""
    if selector is None:
        return False
    has_labels = selector.get("matchLabels", {}).items() <= labels.items()
    return has_labels and all(_holds(each, labels) for each in selector.get("matchExpressions", []))


def may_run_on(spec: Json, node: Json) -> bool:
    """Go by a pod's node selector, node affinity and tolerations. Room, volumes and other pods are not considered."""
    labels, fields = node["metadata"].get("labels", {}), {"metadata.name": node["metadata"]["name"]}
    required = spec.get("affinity", {}).get("nodeAffinity", {}).get("requiredDuringSchedulingIgnoredDuringExecution")
    has_affinity = not required or any(
        selects({"matchExpressions": term.get("matchExpressions", [])}, labels)
        and selects({"matchExpressions": term.get("matchFields", [])}, fields)
        for term in required["nodeSelectorTerms"]
    )
    taints = (each for each in node["spec"].get("taints", []) if each["effect"] != "PreferNoSchedule")
    return (
        is_ready(node)
        and not node["spec"].get("unschedulable")
        and has_affinity
        and selects({"matchLabels": spec.get("nodeSelector", {})}, labels)
        and all(any(_tolerates(each, taint) for each in spec.get("tolerations", [])) for taint in taints)
    )


def _holds(expression: Json, labels: Mapping[str, str]) -> bool:
    value, values, operator = labels.get(expression["key"]), expression.get("values", []), expression["operator"]
    if operator in ("Gt", "Lt"):
        actual, limit = number(value or ""), number(values[0])
        return actual is not None and limit is not None and (actual > limit if operator == "Gt" else actual < limit)
    if operator in ("Exists", "DoesNotExist"):
        return (value is not None) == (operator == "Exists")
    return (value in values) == (operator == "In")


def _tolerates(toleration: Json, taint: Json) -> bool:
    has_value = toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", "")
    return has_value and all(toleration.get(part) in (None, "", taint[part]) for part in ("key", "effect"))
