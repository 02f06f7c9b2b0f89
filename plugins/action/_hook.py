"""Keeps order around the operator's task files: a turn is open from before the first to after the second."""

from __future__ import annotations

from ..module_utils.records import Json
from ..plugin_utils.host_actions import HostAction
from ..plugin_utils.roll import ledger, pause


class ActionModule(HostAction):
    _requires_connection = False

    def act(self, args: Json) -> Json:
        step, part = args["step"], ledger.read(self.play, self.host).part or {}
        if step == "open" and part.get("place") and not self._task.check_mode:
            pause.wait(lambda text: self.say([f"{self.host}: {text}"]))
        with self.roll_note(args["roll"]) as note:
            still_open = note.setdefault("open", [])
            if step == "open" and not note.get("failed"):
                still_open.append(self.host)
            elif step == "close" and part.get("done"):
                still_open.remove(self.host)
                if part.get("place"):
                    pause.begin()
            elif step == "go on" and still_open:
                note["failed"] = note.get("failed") or still_open[0]
            # A kubelet's proof can fail a turn that has ended.
            has_failed = not part.get("done") or note.get("failed") == self.host
            failed = note.get("failed") if step in ("open", "go on") else None
        if failed:
            text = f"Halted: the turn of {failed}, or a task before or after it, has failed. No later turn is taken."
            return self.with_states({"failed": True, "msg": text}, {})
        return {"turn_failed": has_failed}
