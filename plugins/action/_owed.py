"""Sums up what a host's turn must do, with what earlier roles deferred, and hands out the unsigned requests."""

from __future__ import annotations

from typing import Any

from ..module_utils.config.components import ALL
from ..module_utils.errors import Day2Error
from ..module_utils.pki.requests import Request
from ..plugin_utils.actions import Action
from ..plugin_utils.csr_folder import hand_out

_NOTHING: dict[str, Any] = {
    "components": [],
    "dependents": [],
    "force": False,
    "flags": {},
    "sans": {},
    "staged": [],
    "paths": [],
    "copies": {},
    "undo_run": None,
    "work": False,
}


class ActionModule(Action):
    _requires_connection = False

    def act(self, args: dict[str, Any]) -> dict[str, Any]:
        settings, before = self.vars["__day2"], self.vars.get("__day2_owed") or {}
        earlier = {key: before[key] if before.get("deferred") else value for key, value in _NOTHING.items()}
        if args.get("notified"):
            # Whoever notified may have changed any file.
            return {
                **earlier,
                "components": list(ALL) if not earlier["force"] else earlier["components"],
                "dependents": list(ALL),
                "work": True,
                "deferred": False,
            }
        own = {**_NOTHING, **settings["turn"], "undo_run": args.get("undo_run") or None}
        own["flags"] = {**own["flags"], **args["flags"]}
        handed_out = self._add_certificates(own, settings, args) if settings["renews"] else False
        own["work"] = bool(
            own["work"]
            or own["undo_run"]
            or own["flags"]
            or (own["components"] and (own["force"] or not settings["renews"]))
        )
        return {
            **{key: _merged(earlier[key], own[key]) for key in _NOTHING},
            "deferred": settings["defer"],
            "changed": handed_out,
        }

    def _add_certificates(self, own: dict[str, Any], settings: dict[str, Any], args: dict[str, Any]) -> bool:
        result = self.vars["__day2_staged"]
        if result.get("failed"):
            raise Day2Error(result["msg"])
        answer = self.vars["__day2_signed"]["results"][-1] if result["csrs"] and settings["signers"] else {}
        signed = answer.get("certificates", {})
        if signed and not self._task.check_mode:
            result = self.vars["__day2_accepted"]
        if result.get("failed"):
            raise Day2Error(result["msg"])
        predicted = [request for request in result["csrs"] if request["name"] in signed]
        own.update(
            staged=[*result["staged"], *(request["name"] for request in predicted)],
            paths=[*result["paths"], *(request["path"] for request in predicted)],
            copies=result["etcd_files"]["own"],
        )
        stale = set(result["pending_restarts"]) & {*own["components"], *own["dependents"]}
        down = "recover" in settings["parts"]
        own["work"] = bool(own["staged"] or stale or result["interrupted"] or down)
        if own["copies"] and settings["refreshes_etcd_certs"]:
            self.warn(
                "Kubespray's next cluster.yml will replace all of etcd's certificates, and not restart etcd. Set"
                " `force_etcd_cert_refresh: false` in the inventory."
            )
        unsigned = [request for request in result["csrs"] if request["name"] not in signed]
        for request in unsigned if settings["csr_dir"] and not settings["takes_turn"] else ():
            if Request(request["csr"]).digest not in answer.get("vetted", []):
                raise Day2Error(
                    f"No etcd or control-plane host knows the CA of {request['name']}, so none can tell that this"
                    " worker asks only for its own. Its request was not handed out. Restore the cluster's CA on it."
                )
        return self._hand_out(unsigned, settings["csr_dir"])

    def _hand_out(self, requests: list[dict[str, Any]], folder: str) -> bool:
        if requests and not folder:
            names = ", ".join(f"{request['name']} ({request['path']})" for request in requests)
            cas = " or ".join(dict.fromkeys(request["ca_path"] for request in requests))
            raise Day2Error(
                f"No reachable host has the key of {cas}, so these cannot be signed: {names}. Nothing was changed. "
                "Restore the key, or set day2_csr_dir to get requests for an outside CA."
            )
        written = [hand_out(folder, self.host, request, self._task.check_mode) for request in requests]
        if written:
            self.warn(
                "Have these signed, put each answer beside its request as NAME.crt, and run again:"
                f" {', '.join(path for path, _ in written)}"
            )
        return any(new for _, new in written)


def _merged(earlier: Any, own: Any) -> Any:
    if isinstance(own, dict):
        return {**earlier, **own}
    return list(dict.fromkeys([*earlier, *own])) if isinstance(own, list) else own or earlier
