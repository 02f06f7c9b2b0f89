"""Hands the requests that no host could sign to an outside CA, or refuses."""

from __future__ import annotations

from ..module_utils.errors import Day2Error
from ..module_utils.pki.requests import Request
from ..module_utils.records import Json
from ..plugin_utils import groups
from ..plugin_utils.actions import Action
from ..plugin_utils.csr_folder import hand_out


class ActionModule(Action):
    _requires_connection = False
    prepares = True

    def act(self, args: Json) -> Json:
        folder, signed = args["dir"], args["answer"].get("certificates", {})
        unsigned = [request for request in args["requests"] if request["name"] not in signed]
        if self._task.check_mode:
            # The answers were not staged, so no module has told of them.
            answered = [request for request in args["requests"] if request["name"] in signed or args["by_tasks"]]
            names, paths = ([request[key] for request in answered] for key in ("name", "path"))
            with self.ledger() as own:
                own.note_staged({"staged": names, "paths": paths, "reasons": args["reasons"]})
        if unsigned and not folder and not args["by_tasks"]:
            listed = ", ".join(f"{request['name']} ({request['path']})" for request in unsigned)
            cas = " or ".join(dict.fromkeys(f"{request['ca_path']} ({request.get('issuer')})" for request in unsigned))
            raise Day2Error(
                f"No reachable host has the key of {cas}, so these cannot be signed: {listed}. Nothing was changed. "
                "Restore the key, or set day2_csr_dir or day2_sign_tasks for an outside CA."
            )
        for request in () if self.host in groups.turn_takers(self.vars["groups"]) else unsigned:
            if Request(request["csr"]).digest not in args["answer"].get("vetted", []):
                raise Day2Error(
                    f"No etcd or control-plane host knows the CA of {request['name']}, so none can tell that this"
                    " worker asks only for its own. Its request was not handed out. Restore the cluster's CA on it."
                )
        if args["by_tasks"]:
            return {"requests": self._for_tasks(unsigned, args["answer"].get("limits", {}))}
        written = [hand_out(folder, self.host, request, self._task.check_mode) for request in unsigned]
        if written:
            self.warn(
                "Have these signed, put each answer beside its request as NAME.crt, and run again:"
                f" {', '.join(path for path, _ in written)}"
            )
        return {"changed": any(new for _, new in written)}

    def _for_tasks(self, unsigned: list[Json], limits: Json) -> list[Json]:
        """Until the answers are in, this host counts as refusing: the operator's tasks may fail in any way."""
        if self._task.check_mode or not unsigned:
            return []
        with self.ledger() as own:
            # Out of step, another host may make its plan while this one is merely busy.
            own.refused = self.hosts_keep_in_step
        return [
            {
                "host": self.host,
                **{key: each[key] for key in ("name", "validity", "issuer", "ca_pins")},
                "csr": parsed.pem.decode(),
                "subject": parsed.subject,
                "sans": parsed.sans,
                "usages": parsed.usages,
                **limits.get(parsed.digest, {}),
            }
            for each in unsigned
            for parsed in [Request(each["csr"])]
        ]
