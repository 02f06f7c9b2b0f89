"""Report each node's conditions and role. The controller matches the nodes with the inventory's hosts."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import ClassVar

from ...clients.kube import Api
from ...engine.host_options import HostOptions
from ...errors import Day2Error
from ...node.identity import cluster_identity
from ...records import Json

log = logging.getLogger(__name__)

STEP = "cluster_view"
_ROLES = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")
_BAD_IF_TRUE = ("MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")
_NEVER_REPORTED = {"type": "Ready", "status": "Unknown", "message": "its kubelet has never reported"}


@dataclass(frozen=True)
class Options(HostOptions):
    keeps_log: ClassVar[bool] = False
    with_nodes: bool = False


def run(options: Options) -> Json:
    """Describe the cluster for a host that cannot: its name and, if they are asked for, its nodes."""
    found: Json = {"changed": False, **cluster_identity(options.host)}
    if options.with_nodes and options.host.live:
        try:
            found["node_states"] = states(options.access.ready_api())
        except Day2Error as error:
            log.debug("the nodes cannot be listed: %s", error)
            found["reason"] = str(error)
    return found


def states(api: Api) -> list[Json]:
    return [_state(node) for node in api.pages("/api/v1/nodes")]


def _state(node: Json) -> Json:
    status = node.get("status", {})
    conditions = {each["type"]: each for each in (_NEVER_REPORTED, *(status.get("conditions") or []))}
    bad = [conditions["Ready"]] if conditions["Ready"]["status"] != "True" else []
    bad += [conditions[name] for name in _BAD_IF_TRUE if conditions.get(name, {}).get("status") == "True"]
    return {
        "name": node["metadata"]["name"],
        "addresses": [each["address"] for each in status.get("addresses") or []],
        "is_control_plane": any(role in (node["metadata"].get("labels") or {}) for role in _ROLES),
        "problems": [
            {"condition": each["type"], "message": str(each.get("message") or each.get("reason") or "")[:200]}
            for each in bad
        ],
    }
