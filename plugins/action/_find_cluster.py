"""One step of a loop over the control-plane hosts. The first to read cluster-info answers for all; else a disk does."""

from __future__ import annotations

from ..module_utils.errors import Day2Error
from ..module_utils.records import Json
from ..plugin_utils.host_actions import AskAction
from ..plugin_utils.run_folder import shared_note


class ActionModule(AskAction):
    def act(self, args: Json) -> Json:
        candidate = self._task.delegate_to
        with shared_note("cluster", self.task_id) as note:
            best = note.get("best", {})
            if best.get("source") != "cluster-info" and candidate not in note.setdefault("asked", []):
                answer = self.ask("_cluster_info", {})
                note["asked"].append(candidate)
                if answer and (not best or answer["source"] == "cluster-info"):
                    best = note["best"] = {key: answer[key] for key in ("source", "port", "server", "ca_data")}
        if not best and candidate == args["last"]:
            raise Day2Error(
                "No control-plane host can tell the API's address and CA. Nothing was changed. Bring one back, then run"
                " again."
            )
        return {"changed": False, **best}
