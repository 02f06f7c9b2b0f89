"""Gathers what the control-plane hosts run, and has one of them record it in the kubeadm-config ConfigMap."""

from __future__ import annotations

from ..module_utils.config.kubeadm import SECTIONS
from ..module_utils.records import Json
from ..plugin_utils import groups
from ..plugin_utils.host_actions import HostAction
from ..plugin_utils.roll import ledger
from ..plugin_utils.run_folder import shared_note

_UNKNOWN = "kubeadm-config may not say what the hosts run"


class ActionModule(HostAction):
    def act(self, args: Json) -> Json:
        if self.halted(args["roll"]):
            return {"skipped": True, "msg": "The roll has failed."}
        result = self._compare() if args["step"] == "compare" else self._record(args)
        if result.get("failed") and not args["required"]:
            self.warn(f"{_UNKNOWN}. {result['msg']}")
            return {"changed": False}
        return self.with_states(result, {})

    def _compare(self) -> Json:
        result = self.call("_persist", {**self._options(), "step": "compare"})
        report = {key: result.pop(key, None) for key in ("host_settings", "in_order", "api_error")}
        with shared_note("persist", self.play) as reports:
            reports[self.host] = report
        return result

    def _record(self, args: Json) -> Json:
        """Every host comes here, one at a time. The first that can do it records for all."""
        control_plane = groups.members(self.vars["groups"], "kube_control_plane")
        hosts = [host for host in control_plane if host in self.vars["ansible_play_hosts"]]
        with shared_note("persist", self.play) as reports:
            if not all(reports.get(host, {}).get("host_settings") for host in hosts):
                return {"changed": False, "msg": "Left to the last control-plane host."}
            usable = [host for host in hosts if not reports[host]["api_error"]]
            if usable and all(reports[host]["in_order"] for host in usable):
                return {"changed": False}
            if not usable and args["roll_follows"]:
                return {"changed": False, "msg": "Left to the roll, which may bring an API server back."}
            if not usable:
                return {"failed": True, "msg": _no_api(reports[self.host]["api_error"])}
            # Only a host that runs the encryption flag knows its value.
            if self.host not in ([host for host in usable if reports[host]["host_settings"]["encrypts"]] or usable):
                return {"changed": False, "msg": "Left to another control-plane host."}
            everyone = [reports[host]["host_settings"] for host in hosts]
            about = {"is_rollback": args["roll"] == "back"}
            result = self.call(
                "_persist", {**self._options(), "step": "record", "hosts": everyone, "controller": about}
            )
            for host in hosts:
                reports[host]["in_order"] = not result.get("failed")
        return result

    def _options(self) -> Json:
        own = ledger.read(self.play, self.host)
        settings = {name: {**own.lasting.get(name, {}), "sans": own.sans.get(name, [])} for name in SECTIONS}
        return {"settings": settings, "undo_run": own.undo_run, "flags": own.flags if self._task.check_mode else {}}


def _no_api(trouble: str) -> str:
    return (
        f"No API server is ready, so nothing was recorded in kubeadm-config ({trouble.partition('. Use')[0]}). Once one"
        " is, run day2.kubeadm.reconcile. Do not run `kubeadm upgrade` before that."
    )
