"""Verify an archive, decide on its restore, and seal for each host what it needs. The age identity stays here."""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass, field

from ...module_utils.config.durations import utc_now
from ...module_utils.errors import Day2Error
from ...module_utils.features.restore.options import SWAPPING, RestorePlan, has_reached
from ...module_utils.pki.envelope import seal
from ...module_utils.records import Json
from ..driver.steps import Controller, Reports
from ..phases.archive_copy import Parcel, parcel_for
from ..phases.everyone import reports_of_all
from . import plan as planning
from . import plan_text
from .reading import SNAPSHOTS, Opened, open_archive


@dataclass(frozen=True)
class Request:
    archive: str
    identity: str
    confirm: bool
    force: bool
    leave_out: list[str]


@dataclass(frozen=True)
class Decision:
    # What to tell the operator.
    lines: list[str]
    # If it does not act, this is the plan of the earlier restore of the same archive.
    plan: RestorePlan | None
    acts: bool = False
    # By host: the archive's keys in an envelope, and the snapshots that it still needs.
    sealed: dict[str, str] = field(default_factory=dict)
    snapshots: dict[str, list[str]] = field(default_factory=dict)
    # Whether etcd may have a quorum, and whether a control-plane host has seen the cluster's data in it.
    may_serve: bool = False
    serves: bool = False
    # What a control-plane host needs to look into the archive. That host can read etcd, if any can.
    copy: Parcel | None = None
    # Whether etcd is down, and this is no drill.
    is_urgent: bool = False
    # The CAs that have been replaced since the backup, each with its `family` and `target`.
    cas: list[Json] = field(default_factory=list)

    @property
    def swaps(self) -> bool:
        """Whether this run replaces etcd's data, and does not merely finish the checks of an earlier one."""
        return bool(self.acts and self.plan and not self.plan.only_checks)

    @property
    def discards_data(self) -> bool:
        """Whether the restore would take the place of a cluster that serves."""
        return self.swaps and self.serves


def decide(controller: Controller, asked: Request, reports: Reports) -> Decision:
    controller.activity = "Reading the archive"
    run_id, inventory = controller.state.identity.run_id, controller.inventory
    try:
        reports = reports_of_all(inventory.etcd_and_control_plane, reports, "members")
        opened = open_archive(asked.archive, asked.identity, controller.state.subfolder(SNAPSHOTS))
        choices = asked.confirm, asked.force, controller.check_mode, asked.leave_out
        request = planning.Request(opened.index, opened.digest, run_id, utc_now(), *choices)
        plan = planning.plan_for(request, reports)
    except Day2Error as error:
        raise Day2Error(f"Not restoring {asked.archive}: {error}. Nothing was stopped.") from None
    earlier = planning.earlier_restore(request, reports)
    if earlier and (not plan or plan.only_checks):
        lines = list(plan_text.not_repeated_lines(earlier))
    else:
        lines = list(plan_text.plan_lines(request, plan, reports)) if plan else []
    if not plan:
        return Decision(lines, earlier.plan if earlier else None)
    may_serve = planning.may_serve(reports)
    readers = sorted(
        (host for host in reports if "serves" in reports[host]), key=lambda host: not reports[host]["serves"]
    )
    return Decision(
        lines,
        plan,
        acts=True,
        sealed={host: _parcel(opened, each, host in inventory.control_plane) for host, each in reports.items()},
        snapshots={host: _to_send(plan, each) for host, each in reports.items()},
        may_serve=may_serve,
        serves=any(each.get("serves") for each in reports.values()),
        copy=parcel_for(readers[0], opened, reports) if readers else None,
        is_urgent=not (request.is_drill or may_serve),
        cas=list(planning.cas_to_publish(opened.index, reports)),
    )


def _to_send(plan: RestorePlan, report: Json) -> list[str]:
    """List the etcd clusters whose snapshot a host still needs."""
    progress = report["progress"]
    if plan.only_checks or (has_reached(progress, SWAPPING) and progress["order"]["id"] == plan.id):
        return []
    return [name for name in report["members"] if name in plan.clusters]


def _parcel(opened: Opened, report: Json, is_control_plane: bool) -> str:
    keys = dict(opened.index["keys"]) if is_control_plane else {}
    if "encryption" in keys:
        keys["encryption"] = base64.b64encode(opened.files[keys["encryption"]]).decode()
    members = report["members"]
    snapshots = {name: base64.b64encode(key).decode() for name, key in opened.keys.items() if name in members}
    missing = opened.index.get("missing_keys", []) if is_control_plane else []
    parcel = {"keys": keys, "snapshots": snapshots, "missing_keys": missing}
    return seal(json.dumps(parcel).encode(), report["public_key"])
