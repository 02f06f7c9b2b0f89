"""Verifies an archive, decides on its restore, and seals for each host what it needs. The identity stays here."""

from __future__ import annotations

import base64
import json
from dataclasses import asdict

from ..module_utils.config.components import ETCD
from ..module_utils.config.durations import utc_now
from ..module_utils.errors import Day2Error
from ..module_utils.features.restore.options import SWAPPING, RestorePlan, has_reached
from ..module_utils.pki.envelope import seal
from ..module_utils.records import Json
from ..plugin_utils import groups
from ..plugin_utils.actions import Action
from ..plugin_utils.restore import plan, telling
from ..plugin_utils.restore.reading import Opened, open_archive
from ..plugin_utils.run_folder import run_id, subfolder


class ActionModule(Action):
    _requires_connection = False

    def act(self, args: Json) -> Json:
        self.doing = "Reading the archive"
        try:
            looks = groups.heard_from(groups.turn_takers(self.vars["groups"]), args["looks"], "members")
            opened = open_archive(args["archive"], args["identity"], subfolder("snapshots"))
            wishes = args["confirm"], args["force"], self._task.check_mode, args.get("leave_out", [])
            request = plan.Request(opened.index, opened.digest, run_id(), utc_now(), *wishes)
            order = plan.order_for(request, looks)
        except Day2Error as error:
            raise Day2Error(f"Not restoring {args['archive']}: {error}. Nothing was stopped.") from None
        earlier = plan.earlier_restore(request, looks)
        if earlier and (not order or order.only_checks):
            self.say(telling.not_repeated_lines(earlier))
        elif order:
            self.say(telling.plan_lines(request, order, looks))
        if not order:
            return {"acts": False, "plan": asdict(earlier.order) if earlier else {}, "at_once": 0}
        control_plane = groups.members(self.vars["groups"], "kube_control_plane")
        return {
            "acts": True,
            "plan": asdict(order),
            "sealed": {host: _parcel(opened, look, host in control_plane) for host, look in looks.items()},
            "clusters": {host: _to_send(order, look) for host, look in looks.items()},
            # A rehearsal loads a member's disk, so only one member at a time does that while the cluster serves.
            "at_once": 1 if plan.may_serve(looks) else 0,
            "is_urgent": not (request.is_drill or plan.may_serve(looks)),
            "since": order.clusters[ETCD]["revision"],
            "reader": next((host for host, look in looks.items() if look.get("serves")), ""),
            "cas": list(plan.cas_to_publish(opened.index, looks)),
        }


def _to_send(order: RestorePlan, look: Json) -> list[str]:
    """List the clusters whose snapshot a host still needs."""
    progress = look["progress"]
    if order.only_checks or (has_reached(progress, SWAPPING) and progress["order"]["id"] == order.id):
        return []
    return [name for name in look["members"] if name in order.clusters]


def _parcel(opened: Opened, look: Json, is_control_plane: bool) -> str:
    keys = dict(opened.index["keys"]) if is_control_plane else {}
    if "encryption" in keys:
        keys["encryption"] = base64.b64encode(opened.files[keys["encryption"]]).decode()
    snapshots = {name: base64.b64encode(key).decode() for name, key in opened.keys.items() if name in look["members"]}
    missing = opened.index.get("missing_keys", []) if is_control_plane else []
    return seal(
        json.dumps({"keys": keys, "snapshots": snapshots, "missing_keys": missing}).encode(), look["public_key"]
    )
