"""Records in the kubeadm-config ConfigMap what all control-plane hosts have in common."""

from __future__ import annotations

from ..module_utils.config.args import as_list, wanted_flags
from ..module_utils.config.kubeadm import SECTIONS
from ..module_utils.records import Json
from ..plugin_utils import groups, roster
from ..plugin_utils.host_actions import HostAction
from ..plugin_utils.roll import ledger
from ..plugin_utils.run_folder import shared_note


class ActionModule(HostAction):
    def act(self, args: Json) -> Json:
        if self.halted(args["roll"]):
            return {"skipped": True, "msg": "The roll has failed."}
        owed = ledger.read(self.play, self.host)
        if owed.undo_run:
            return self._record({"undo_run": owed.undo_run})
        control_plane = groups.members(self.vars["groups"], "kube_control_plane")
        hosts = [host for host in control_plane if host in self.vars["ansible_play_hosts"]]
        own = {"node": roster.said_by(self.host).get("node_name"), "lasting": owed.lasting}
        with shared_note("persist", self.play) as arrived:
            arrived[self.host] = own
            if set(hosts) - set(arrived):
                return {"changed": False, "msg": "Left to the last control-plane host."}
            everyone = [arrived.pop(host) for host in hosts]
        settings = {name: self._common(name, [each["lasting"].get(name, {}) for each in everyone]) for name in SECTIONS}
        for name, sans in owed.sans.items():
            settings[name]["sans"] = sans
        settings = {name: each for name, each in settings.items() if any(each.values())}
        if not settings:
            return {"changed": False}
        return self._record({"settings": settings, "confirmed_nodes": [each["node"] for each in everyone]})

    def _record(self, args: Json) -> Json:
        result = self.call("kubeadm_config", args)
        result.pop("config", None)
        return self.with_states(result, args)

    def _common(self, component: str, lasting: list[Json]) -> Json:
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
