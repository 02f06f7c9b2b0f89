"""Print a role's summary, and fail the hosts that have failed."""

from __future__ import annotations

from ..module_utils.records import Json
from ..plugin_utils import output
from ..plugin_utils.actions import Action
from ..plugin_utils.driver.closing import Closing
from ..plugin_utils.driver.teams import LatestRole


class ActionModule(Action):
    _requires_connection = False

    def act(self, args: Json) -> Json:
        with self.state.held(Closing, self.state.read(LatestRole, self.host).team) as closing:
            if not closing.is_printed:
                closing.is_printed = True
                self.say(closing.lines)
        error = closing.failures.get(self.host)
        if not error:
            # Only a change notifies the handler.
            return {"changed": bool(closing.outcome and self.host in closing.outcome.deferred)}
        # A program that reads another callback's output does not get our lines.
        short = f"day2.kubeadm.{closing.published['playbook']} has failed. The summary above says why."
        return {
            "unreachable" if error.is_unreachable else "failed": True,
            "msg": short if output.is_read_by_people() else error.message,
        }
