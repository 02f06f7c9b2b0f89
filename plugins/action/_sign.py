"""One step of a loop over the hosts that may hold a CA's key. The last step's result has all answers."""

from __future__ import annotations

from typing import Any

from ..plugin_utils import addresses, groups, roster
from ..plugin_utils.host_actions import AskAction
from ..plugin_utils.run_folder import shared_note


class ActionModule(AskAction):
    def act(self, args: dict[str, Any]) -> dict[str, Any]:
        with shared_note("signed", self._task._uuid, self.host) as note:
            signed, vetted = note.setdefault("certificates", {}), note.setdefault("vetted", [])
            requests = [request for request in args["requests"] if request["name"] not in signed]
            answer = self.ask("cert_sign", {**args, "requests": requests, **self._limits()}) if requests else None
            if answer:
                signed.update(answer["certificates"])
                vetted += answer["vetted"]
            return {"changed": False, **note}

    def _limits(self) -> dict[str, Any]:
        """For a worker: who it is, by the inventory's word."""
        settings, known = self.vars["__day2"], self.vars["groups"]
        if self.host in groups.turn_takers(known):
            return {}
        name = str(settings["node_name"] or self.host).lower()
        is_anothers = name in addresses.of_others(self.vars, [self.host], only_trusted_word=True)
        return {
            "only_for": list(dict.fromkeys([self.host, *([] if is_anothers else [name])])),
            "validity": settings["certificates"]["validity"],
            "controller": {
                "master_copy_of": self.host if self._task.delegate_to == settings["first_etcd"] else "",
                # Only with every other host's name known can we tell that an expired certificate is none of theirs.
                "after_expiry": settings["revives"] and all(map(roster.said_by, groups.cluster(known))),
            },
        }
