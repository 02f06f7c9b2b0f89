"""What a host has noted of the latest restore."""

from __future__ import annotations

from ..config.archive import is_restored
from ..node.state import State
from ..node.state_shapes import RESTORE_PLAN
from ..records import Json


def latest_plan(state: State) -> Json:
    return dict(state.load("restore.json").get(RESTORE_PLAN, {}))


def restored_by(state: State, cluster: str, status: Json) -> str:
    """Return the id of the restore whose data the member with this status serves, or "" if there is none."""
    plan = latest_plan(state)
    planned = plan.get("clusters", {}).get(cluster)
    return plan["id"] if planned and is_restored(planned, int(status.get("header", {}).get("revision", 0))) else ""
