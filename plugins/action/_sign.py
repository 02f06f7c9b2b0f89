"""One step of a loop over the hosts that may hold a CA's key. The last step's result has all answers."""

from __future__ import annotations

from ..module_utils.records import Json
from ..plugin_utils import addresses, groups, roster
from ..plugin_utils.host_actions import AskAction
from ..plugin_utils.run_folder import shared_note


class ActionModule(AskAction):
    prepares = True

    def act(self, args: Json) -> Json:
        worker = args.pop("worker")
        with shared_note("signed", self.task_id, self.host) as note:
            signed, vetted = note.setdefault("certificates", {}), note.setdefault("vetted", [])
            requests = [request for request in args["requests"] if request["name"] not in signed]
            answer = self.ask("cert_sign", {**args, "requests": requests, **self._limits(worker)}) if requests else None
            if answer:
                signed.update(answer["certificates"])
                vetted += answer["vetted"]
                note.setdefault("limits", {}).update(answer["limits"])
            return {"changed": False, **note}

    def _limits(self, worker: Json) -> Json:
        """For a worker: who it is, by the inventory's word."""
        known = self.vars["groups"]
        if self.host in groups.turn_takers(known):
            return {}
        name = str(worker["node_name"] or self.host).lower()
        is_anothers = name in addresses.of_others(self.vars, [self.host], only_trusted_word=True)
        return {
            "only_for": list(dict.fromkeys([self.host, *([] if is_anothers else [name])])),
            "validity": worker["validity"],
            "controller": {
                "master_copy_of": self.host if [self._task.delegate_to] == groups.members(known, "etcd")[:1] else "",
                # Only with every other host's name known can we tell that an expired certificate is none of theirs.
                "after_expiry": worker["after_expiry"] and all(map(roster.said_by, groups.cluster(known))),
            },
        }
