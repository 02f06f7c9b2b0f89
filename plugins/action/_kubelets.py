"""One step of a loop over the control-plane hosts. The first that can does what the kubelets need of the API."""

from __future__ import annotations

from ..module_utils.config.components import KUBELET
from ..module_utils.errors import Day2Error
from ..module_utils.records import Json, fits
from ..plugin_utils import addresses, groups
from ..plugin_utils.host_actions import AskAction
from ..plugin_utils.roll import ledger
from ..plugin_utils.run_folder import shared_note

_LASTING = {"node": str, "fields": {"*": (str, type(None))}, "set": [str], "serves": bool, "patches": str}


class ActionModule(AskAction):
    def act(self, args: Json) -> Json:
        roll, after_turn = args.pop("roll"), args["step"] == "turn"
        is_last = self._task.delegate_to == groups.members(self.vars["groups"], "kube_control_plane")[-1]
        nodes = self._done([self.host] if after_turn else self.vars["ansible_play_hosts_all"])
        if not after_turn and self.halted(roll):
            return {"changed": False}
        # After a roll, whichever host comes first acts for all that have had their turns.
        with shared_note("kubelets", self._task._uuid, *nodes) as note:
            if not nodes or "trouble" in note:
                return {"changed": False, "trouble": note.get("trouble", "")}
            answer = self._answer({**args, "settings": list(nodes.values())}, after_turn, is_last)
            note.update({"trouble": answer.get("trouble", "")} if answer else {})
        if note.get("trouble"):
            with self.roll_note(roll) as halt:
                halt["failed"] = self.host
        if answer.get("approved"):
            verb = "Would approve" if self._task.check_mode else "Approved"
            self.say([f"{verb} the serving certificates of {', '.join(sorted(set(answer['approved'])))}."])
        return {"changed": False, "trouble": "", **answer}

    def _answer(self, args: Json, after_turn: bool, is_last: bool) -> Json:
        hosts = addresses.for_kubelets(self.vars) if any(each["serves"] for each in args["settings"]) else {}
        try:
            answer = self.ask("_kubelets", {**args, "hosts": hosts})
        except Day2Error as error:
            if not after_turn:
                raise
            answer = {"trouble": str(error)}
        if answer or not is_last:
            return answer or {}
        text = "No API server could be asked, so the kubelet's configuration is not proved."
        return {"trouble": text} if after_turn else {"trouble": "", "warnings": [text]}

    def _done(self, hosts: list[str]) -> dict[str, Json]:
        """What each should run with now. That is a worker's own word, which counts only for itself."""
        found = {}
        for host in hosts:
            own = ledger.read(self.play, host)
            is_done = own.part and not own.refused and (own.part.get("done") or not (own.survey or {}).get("changed"))
            if is_done and fits(own.lasting.get(KUBELET), _LASTING):
                found[host] = own.lasting[KUBELET]
        return found
