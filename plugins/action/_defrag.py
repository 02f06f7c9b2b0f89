"""Runs a step of defrag: one host at a time, and none after a failure."""

from __future__ import annotations

from ..module_utils.errors import Day2Error
from ..module_utils.records import Json
from ..plugin_utils.host_actions import HostAction


class ActionModule(HostAction):
    def act(self, args: Json) -> Json:
        if args["step"] == "end":
            return self.call("_defrag", args)
        self.doing = None
        with self.roll_note("defrag") as note:
            if note.get("failed"):
                raise Day2Error(f"Halted: defrag has failed on {note['failed']}, so {self.host} was not touched.")
            self.doing, note["failed"] = f"{self.host}: at work on etcd", self.host
            # Leadership moves, so a member can be met both as a follower and as the leader.
            done = note.get("done", {}).get(self.host, []) if args["step"] != "compact" else []
            result = self.call("_defrag", {**args, "done": done})
            note.setdefault("done", {})[self.host] = [*done, *result.get("defragmented", [])]
            note["failed"] = self.host if result.get("failed") else None
        self.tell(result)
        return result
