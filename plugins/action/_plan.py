"""Decides, from what all hosts reported, whose turn comes when, and whether to start at all."""

from __future__ import annotations

from typing import Any

from ..module_utils.errors import Day2Error
from ..module_utils.pki.copies import supersedes
from ..plugin_utils import groups
from ..plugin_utils.actions import Action
from ..plugin_utils.roll.runs import CONFIG_MAP
from ..plugin_utils.run_folder import shared_note

# New certificates are backdated by five minutes.
MAX_SKEW = 240
_RESULTS = ("__day2", "__day2_staged", "__day2_signed", "__day2_accepted", "__day2_owed", "__day2_survey")


class ActionModule(Action):
    _requires_connection = False

    def act(self, args: dict[str, Any]) -> dict[str, Any]:
        settings, owed = self.vars["__day2"], self.vars["__day2_owed"]
        self._require_no_refusal({self.host: self.vars})
        takers = [
            host for host in groups.turn_takers(self.vars["groups"]) if host in self.vars["ansible_play_hosts_all"]
        ]
        known = {host: self.vars["hostvars"][host] for host in takers} if owed["work"] else {}
        self._require_no_refusal(known)
        active = [host for host in known if host in self.vars["ansible_play_batch"]]
        surveys = {host: known[host].get("__day2_survey") or {} for host in active}
        surveys = {
            host: survey
            for host, survey in surveys.items()
            if "restarted" in survey and (survey["restarted"] or survey.get("work"))
        }
        recovering = "recover" in settings["parts"]
        if owed["staged"] or recovering:
            self._require_clocks({**known, self.host: self.vars}, recovering)
        no_quorum = bool(surveys) and all(survey.get("quorum") is False for survey in surveys.values())
        if no_quorum and not settings["revives"] and any(survey.get("expired") for survey in surveys.values()):
            raise Day2Error(
                "etcd has no quorum, and certificates have expired, so a roll cannot work. Nothing was changed. Run"
                " day2.kubeadm.recover."
            )
        own, lines = surveys.get(self.host, {}), settings["inventory_lines"]
        changed = [*own.get("topics", []), *(["SANs"] if owed["staged"] else [])]
        about = [name for name in lines.get("about", []) if name in changed]
        if about:
            self.warn(f"Kubespray will undo the change to {', '.join(about)}, unless its inventory has:", lines["text"])
        lasting = [
            each
            for variables in known.values()
            for each in (variables.get("__day2_survey") or {}).get("lasting", {}).values()
        ]
        lasts = owed["undo_run"] or owed["sans"] or any(any(each.values()) for each in lasting)
        plan = {
            "turns": sorted(
                surveys, key=lambda host: (not surveys[host]["down"], not surveys[host].get("interrupted"))
            ),
            "in_batch": owed["work"] and not settings["takes_turn"],
            "revive": no_quorum and settings["revives"] and settings["takes_turn"],
            # What was down before, and is not restarted, is not this run's to prove.
            "not_ours": [] if recovering else sorted(set(own.get("down", [])) - set(own.get("restarted", []))),
            "persists": settings["persist"] and bool(lasts),
            "copies": self._copies(settings["first_etcd"], owed["copies"]),
        }
        with self.planned_note() as planned:
            planned[self.host] = bool(own.get("topics") or owed["staged"])
            planned[CONFIG_MAP] = planned.get(CONFIG_MAP) or plan["persists"]
        if owed["deferred"] and (own or plan["in_batch"]):
            with shared_note("persist", self._task.get_play()._uuid) as arrived:
                arrived.pop(self.host, None)
            # Only a change notifies the handler.
            return {"acts": False, "changed": True}
        if owed["deferred"]:
            plan["turns"] = []
        return {**plan, "acts": bool(own or recovering or any(plan[key] for key in ("in_batch", "persists", "copies")))}

    def _require_no_refusal(self, hosts: dict[str, Any]) -> None:
        for host, variables in hosts.items():
            if any((variables.get(name) or {}).get("failed") for name in _RESULTS):
                raise Day2Error(f"Not starting the roll, because {host} refused (see above). Nothing was changed.")

    def _require_clocks(self, hosts: dict[str, Any], against_controller: bool) -> None:
        skews = {host: (variables.get("__day2_staged") or {}).get("clock_skew") for host, variables in hosts.items()}
        known = {host: skew for host, skew in skews.items() if skew is not None}
        spread = [*known.values(), *([0] if against_controller or not known else [])]
        if max(spread) - min(spread) > MAX_SKEW:
            off = ", ".join(f"{host} by {skew:+d}s" for host, skew in known.items() if abs(skew) > MAX_SKEW / 2)
            raise Day2Error(
                f"Clocks differ from the controller's ({off}), so new certificates would be refused. Nothing was"
                " changed. Set the clocks, then run again."
            )

    def _copies(self, master: str, own: dict[str, Any]) -> dict[str, str]:
        """This host's etcd certificates that the first etcd host may lack."""
        if not own or not master or master == self.host:
            return {}
        held = (self.vars["hostvars"][master].get("__day2_staged") or {}).get("etcd_files", {}).get("held", {})
        return {name: each["pem"] for name, each in own.items() if supersedes(each, held.get(name))}
