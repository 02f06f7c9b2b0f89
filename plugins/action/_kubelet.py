"""Stages the wish for a host's kubelet, and says what Kubespray would need to keep it."""

from __future__ import annotations

from ..module_utils.records import Json
from ..plugin_utils.host_actions import HostAction


class ActionModule(HostAction):
    def act(self, args: Json) -> Json:
        lines = args.pop("lines")
        result = super().act(args)
        if lines and result.get("changed"):
            self.warn("Kubespray will undo the change to the kubelet, unless its inventory has:", lines)
        return result
