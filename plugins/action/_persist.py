"""Records in the kubeadm-config ConfigMap what all control-plane hosts have in common."""

from __future__ import annotations

from typing import Any

from ..module_utils.config.args import as_list, wanted_flags
from ..module_utils.config.kubeadm import SECTIONS
from ..plugin_utils.host_actions import HostAction
from ..plugin_utils.run_folder import shared_note


class ActionModule(HostAction):
    def act(self, args: dict[str, Any]) -> dict[str, Any]:
        if self.halted(args["roll"]):
            return {"skipped": True, "msg": "The roll has failed."}
        owed = self.vars["__day2_owed"]
        if owed["undo_run"]:
            return self._record({"undo_run": owed["undo_run"]})
        hosts = [host for host in self.vars["__day2"]["control_plane"] if host in self.vars["ansible_play_hosts"]]
        survey = self.vars["__day2_survey"]
        own = {
            "node": survey.get("node_name") or self.vars["__day2_staged"]["node_name"],
            "lasting": survey.get("lasting", {}),
        }
        with shared_note("persist", self._task.get_play()._uuid) as arrived:
            arrived[self.host] = own
            if set(hosts) - set(arrived):
                return {"changed": False, "msg": "Left to the last control-plane host."}
            everyone = [arrived.pop(host) for host in hosts]
        settings = {name: self._common(name, [each["lasting"].get(name, {}) for each in everyone]) for name in SECTIONS}
        for name, sans in owed["sans"].items():
            settings[name]["sans"] = sans
        settings = {name: each for name, each in settings.items() if any(each.values())}
        if not settings:
            return {"changed": False}
        return self._record({"settings": settings, "confirmed_nodes": [each["node"] for each in everyone]})

    def _record(self, args: dict[str, Any]) -> dict[str, Any]:
        result = self.call("kubeadm_config", args)
        result.pop("config", None)
        return self.with_states(result, args)

    def _common(self, component: str, lasting: list[dict[str, Any]]) -> dict[str, Any]:
        """The ConfigMap holds for every host, so a value that names one host's address must stay out of it."""
        flags = [wanted_flags(each.get("args")) for each in lasting]
        shared = {
            name: values for name, values in flags[0].items() if all(each.get(name, []) == values for each in flags)
        }
        own = sorted({name for each in flags for name in each} - set(shared))
        if own:
            self.warn(
                f"{component}'s {', '.join(own)} differs between hosts, so kubeadm-config cannot hold it and an upgrade"
                " will drop it. Use a kubeadm patch on each host."
            )
        lists = {
            key: [entry for entry in lasting[0].get(key, []) if all(entry in each.get(key, []) for each in lasting)]
            for key in ("envs", "volumes")
        }
        standing = {
            name: values
            for name, values in lasting[0].get("standing", {}).items()
            if all(each.get("standing", {}).get(name) == values for each in lasting)
        }
        return {"args": as_list(shared), "standing": standing, **lists}
