"""One step of a loop over the control-plane hosts. The first that can does what the kubelets need of the API."""

from __future__ import annotations

from ..module_utils.config.components import KUBELET
from ..module_utils.errors import Day2Error
from ..module_utils.records import Json, fits
from ..plugin_utils import addresses, groups
from ..plugin_utils.host_actions import AskAction
from ..plugin_utils.roll import ledger
from ..plugin_utils.run_folder import shared_note

_REPORT = {
    "node": str,
    "fields": {"*": (str, type(None))},
    "others": {"*": str},
    "set": [str],
    "serves": bool,
    "patches": str,
}


class ActionModule(AskAction):
    def act(self, args: Json) -> Json:
        if args["step"] == "stop":
            return self._stop(args["error"], args["undone"])
        roll, parts, step = args.pop("roll"), args.pop("parts", []), args["step"]
        if step != "turn" and self.halted(roll):
            return {"changed": False}
        hosts = [self.host] if step == "turn" else self.vars["ansible_play_hosts_all"]
        # After a roll, whichever host comes first acts for all that have had their turns.
        with shared_note("kubelets", self.task_id, *hosts) as note:
            reports = self._reports(hosts, step) if not note.get("has_all") else {}
            is_due = (reports or step == "record") and not note.get("has_all") and note.get("of") != list(reports)
            answer = self._answer(args, reports) if is_due else {}
            if answer:
                note.update(error=answer.get("error", ""), of=list(reports), has_all=len(reports) == len(hosts))
        trouble = note.get("error", "")
        if trouble:
            with self.roll_note(roll) as halt:
                halt["failed"] = self.host
        if answer.get("approved"):
            verb = "Would approve" if self._task.check_mode else "Approved"
            self.say([f"{verb} the serving certificates of {', '.join(sorted(set(answer['approved'])))}."])
        # No stage of a CA's rotation can be put back.
        undoes = "rotate_ca" not in parts and bool((ledger.read(self.play, self.host).part or {}).get("wrote"))
        return {"changed": False, **answer, "error": trouble, "undoes": undoes}

    def _answer(self, args: Json, reports: dict[str, Json]) -> Json:
        """Return what this loop's host answers. It is empty if the next one is to be asked."""
        settings, after_turn = [{**each, "host": host} for host, each in reports.items()], args["step"] == "turn"
        if args["step"] == "record" and not args["all_fields"] and not any(each["fields"] for each in settings):
            return {"error": ""}
        hosts = addresses.for_kubelets(self.vars) if any(each["serves"] for each in settings) else {}
        try:
            answer = self.ask("_kubelets", {**args, "settings": settings, "hosts": hosts})
        except Day2Error as error:
            if not after_turn:
                raise
            answer = {"error": str(error)}
        if answer or self._task.delegate_to != groups.members(self.vars["groups"], "kube_control_plane")[-1]:
            return answer or {}
        text = "No API server could be asked, so the kubelet's configuration is not proved"
        if after_turn:
            return {"error": f"{text}."}
        return {"warnings": [f"{text} or recorded. Repair one, then run day2.kubeadm.kubelet."]}

    def _reports(self, hosts: list[str], step: str) -> dict[str, Json]:
        """Return what each host's kubelet runs with, or in check mode would. A worker's word counts only for itself."""
        found = {}
        for host in hosts:
            report = self._after_turn(host) if step != "record" or self._task.check_mode else None
            if step == "record" and not report:
                with shared_note("kubelet report", self.play, host) as note:
                    report = note.get("report")
            if report and fits(report, _REPORT):
                found[host] = report
        return found

    def _after_turn(self, host: str) -> Json | None:
        """Return the report that was made with a host's change, once it has had its turn or needs none."""
        own = ledger.read(self.play, host)
        needs_none = own.work is False or bool(own.work and own.survey and not own.survey.get("changed"))
        return own.lasting.get(KUBELET) if not own.refused and (needs_none or (own.part or {}).get("done")) else None

    def _stop(self, trouble: str, is_undone: bool) -> Json:
        state = (
            f"The kubelet's change was rolled back on {self.host}. All else that this run has changed stays"
            if is_undone
            else f"The kubelet's change stays on {self.host}"
        )
        text = f"{trouble} {state}, and no later turn is taken. Correct the cause, then run again."
        return self.with_states({"failed": True, "msg": text}, {})
