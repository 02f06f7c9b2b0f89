"""Gathers all hosts' results into the table, the report files, and each host's verdict."""

from __future__ import annotations

import os
from typing import Any

from ..module_utils.config.durations import utc_now
from ..module_utils.node import files
from ..plugin_utils.actions import Action
from ..plugin_utils.report.files import render
from ..plugin_utils.report.inputs import as_hosts
from ..plugin_utils.report.table import table

_KEYS = ("certificates", "pending_restarts", "restart_reasons", "rotations", "runs", "notes", "unknown")


class ActionModule(Action):
    _requires_connection = False

    def act(self, args: dict[str, Any]) -> dict[str, Any]:
        results = self.registered("__day2_checked", self.vars["ansible_play_hosts_all"])
        hosts = (
            {name: {key: found[key] for key in _KEYS if key in found} for name, found in as_hosts(results).items()}
            if results
            else {}
        )
        folder = args["dir"]
        for name, text in render(hosts, utc_now()).items() if folder and hosts and not self._task.check_mode else ():
            files.place(files.write_to(os.path.join(folder, name), text.encode(), 0o644))
        failures = {name: _failure(found, args["fail_on"], args["kubelet_serving"]) for name, found in hosts.items()}
        return {
            "table": table(hosts) if hosts else [],
            "failures": {name: text for name, text in failures.items() if text},
        }


def _failure(found: dict[str, Any], fail_on: list[str], kubelet_serving: bool) -> str:
    if "unknown" in found:
        return f"Its state is unknown: {found['unknown']}"
    bad = [
        each
        for each in found["certificates"]
        if each["status"] in fail_on and (kubelet_serving or each["renewed_by"] != "opt_in")
    ]
    return "; ".join(f"{each['name']} is {each['status']} ({each['reason']})" for each in bad)
