"""Carries the files that a control-plane host lacks from its peers. It cannot read them."""

from __future__ import annotations

from ..module_utils.records import Json
from ..plugin_utils.host_actions import AskAction
from ..plugin_utils.run_folder import shared_note


class ActionModule(AskAction):
    def act(self, args: Json) -> Json:
        with shared_note("peer files", self.play, self.host) as note:
            if args["step"] == "key":
                result = super().act(args)
                note.update(missing=args["missing"], public_key=result.get("public_key"), offers={})
                return result
            if args["step"] == "stage":
                return super().act({**args, "missing": note["missing"], "offers": note["offers"]})
            answer = self.ask("_peer_files", {**args, "missing": note["missing"], "public_key": note["public_key"]})
            note["offers"][self._task.delegate_to] = answer["offer"] if answer else {}
            return {"changed": False}
