"""Stages what is wanted of a host's kubelet, or takes the host's report of what its kubelet runs with."""

from __future__ import annotations

from ..module_utils.config.components import KUBELET
from ..module_utils.records import Json
from ..plugin_utils.host_actions import HostAction
from ..plugin_utils.run_folder import shared_note


class ActionModule(HostAction):
    def act(self, args: Json) -> Json:
        lines = args.pop("lines", "")
        result = super().act(args)
        if lines and not result.get("failed"):
            self.warn("Kubespray will undo the change to the kubelet, unless its inventory has:", lines)
        if not args["stage"]:
            result = self.veil.drawn_over(result)
            lasting = result.pop("lasting", None)
            with shared_note("kubelet report", self.play, self.host) as note:
                note["report"] = lasting.get(KUBELET) if isinstance(lasting, dict) else None
        return result
