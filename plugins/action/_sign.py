"""One step of a loop over the hosts that may hold a CA's key. The last step's `certificates` has all answers."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.actions import AskAction
from ..plugin_utils.run_folder import shared_note


class ActionModule(AskAction):
    def act(self, args: dict[str, Any]) -> dict[str, Any]:
        with shared_note("signed", self._task._uuid, self.host) as signed:
            requests = [request for request in args["requests"] if request["name"] not in signed]
            answer = self.ask("cert_sign", {**args, "requests": requests}) if requests else None
            signed.update(answer["certificates"] if answer else {})
            return {"changed": False, "certificates": dict(signed)}
