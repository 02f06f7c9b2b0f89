"""Do a host's part in the step that is due."""

from __future__ import annotations

from ..module_utils.records import Json
from ..plugin_utils.step_actions import StepAction


class ActionModule(StepAction):
    def act(self, args: Json) -> Json:
        return self.take_step(args["branch"])
