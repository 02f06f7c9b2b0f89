"""Says what a roll has done, and how to undo it. The last host to come does that for all."""

from __future__ import annotations

import time

from ..module_utils.records import Json
from ..plugin_utils.actions import Action
from ..plugin_utils.roll import ledger, telling
from ..plugin_utils.run_folder import run_id, shared_note


class ActionModule(Action):
    _requires_connection = False

    def act(self, args: Json) -> Json:
        part, batch = ledger.read(self.play, self.host).part or {}, set(self.vars["ansible_play_batch"])
        with shared_note("summary", self.play) as note:
            if "done" in part:
                note.setdefault("done", {})[self.host] = part["done"]
                note["wrote"] = note.get("wrote") or part["wrote"]
            if "done" in part and batch.intersection(note.get("awaited", [])) <= set(note["done"]):
                done = {host: note["done"][host] for host in note["awaited"] if host in note["done"]}
                undo = args["undo"].replace("RUN", run_id()) if note["wrote"] else "No turn wrote a file."
                self.say(telling.summary(run_id(), done, time.time() - note["began"], undo))
                note.clear()
        return {}
