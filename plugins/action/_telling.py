"""Runs the modules whose `msg` the operator is to see. meta/runtime.yml says which."""

from __future__ import annotations

from ..module_utils.records import Json
from ..plugin_utils.host_actions import HostAction


class ActionModule(HostAction):
    def act(self, args: Json) -> Json:
        result = super().act(args)
        self.tell(result)
        return result
