"""Verifies an archive, decides on its restore, and seals for each host what it needs. The identity stays here."""

from __future__ import annotations

import base64
import json
from dataclasses import asdict

from ..module_utils.config.components import ETCD
from ..module_utils.config.durations import utc_now
from ..module_utils.errors import Day2Error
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
            wishes = args["confirm"], args["force"], self._task.check_mode
            request = plan.Request(opened.index, opened.digest, run_id(), utc_now(), *wishes)
            order = plan.order_for(request, looks)
        except Day2Error as error:
            raise Day2Error(f"Not restoring {args['archive']}: {error}. Nothing was stopped.") from None
        if not order:
            self.say(["This archive has been restored already. To go back to it once more, set day2_force_restore."])
            return {"acts": False, "plan": next(iter(looks.values()))["progress"]["order"]}
        self.say(telling.plan_lines(request, order, looks))
        control_plane = groups.members(self.vars["groups"], "kube_control_plane")
        return {
            "acts": True,
            "plan": asdict(order),
            "sealed": {host: _parcel(opened, look, host in control_plane) for host, look in looks.items()},
            "clusters": {
                host: [name for name in look["members"] if name in order.clusters] for host, look in looks.items()
            },
            "since": order.clusters[ETCD]["revision"],
            "reader": next((host for host, look in looks.items() if look.get("serves")), ""),
            "cas": list(plan.cas_to_publish(opened.index, looks)),
        }


def _parcel(opened: Opened, look: Json, is_control_plane: bool) -> str:
    keys = dict(opened.index["keys"]) if is_control_plane else {}
    if "encryption" in keys:
        keys["encryption"] = base64.b64encode(opened.files[keys["encryption"]]).decode()
    snapshots = {name: base64.b64encode(key).decode() for name, key in opened.keys.items() if name in look["members"]}
    return seal(json.dumps({"keys": keys, "snapshots": snapshots}).encode(), look["address"])
