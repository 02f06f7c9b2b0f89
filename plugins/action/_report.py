"""Gathers all hosts' results into the table, the report files, and each host's verdict."""

from __future__ import annotations

import contextlib
import os
from typing import Any, Iterator

from ..module_utils.config.durations import utc_now
from ..module_utils.config.secrets import rewritten
from ..module_utils.errors import Day2Error
from ..module_utils.node import files
from ..module_utils.pki.copies import supersedes
from ..module_utils.records import Json
from ..plugin_utils.actions import Action
from ..plugin_utils.report.files import render
from ..plugin_utils.report.inputs import as_hosts
from ..plugin_utils.report.table import table
from ..plugin_utils.veil import without_sealed

_KEYS = ("certificates", "pending_restarts", "restart_reasons", "rotations", "runs", "notes", "unknown")


class ActionModule(Action):
    _requires_connection = False

    def act(self, args: Json) -> Json:
        results = {host: found for host, found in args["results"].items() if found and not found.get("skipped")}
        hosts = {name: _entry(name, found) for name, found in results.items()}
        for host, note in _stale_master_copies(results, args["first_etcd"]):
            hosts[host].setdefault("notes", []).append(note)
        folder = args["dir"]
        for name, text in render(hosts, utc_now()).items() if folder and hosts and not self._task.check_mode else ():
            files.place(files.write_to(os.path.join(folder, name), text.encode(), 0o644))
        failures = {name: _failure(found, args["fail_on"], args["kubelet_serving"]) for name, found in hosts.items()}
        if hosts:
            self.say(table(hosts))
        return {"failures": {name: text for name, text in failures.items() if text}}


def _entry(name: str, result: Any) -> Json:
    """One host's answer, however odd, must not cost the others their report."""
    try:
        found = as_hosts({name: rewritten(result, {}, without_sealed)})[name]
    except Day2Error as error:
        return {"unknown": str(error)}
    return {key: found[key] for key in _KEYS if key in found}


def _stale_master_copies(results: Json, master: str) -> Iterator[tuple[str, str]]:
    held = results.get(master, {}).get("etcd_files", {}).get("held", {})
    for host, found in results.items() if held else ():
        with contextlib.suppress(LookupError, TypeError, AttributeError):
            own = found["etcd_files"]["own"]
            stale = [name for name in own if name in held and supersedes(own[name], held[name])]
            if stale and host != master:
                yield (
                    host,
                    f"{master} has another master copy of {', '.join(stale)}, which Kubespray's next run would put"
                    " here. Run day2.kubeadm.renew before it.",
                )


def _failure(found: Json, fail_on: list[str], kubelet_serving: bool) -> str:
    if "unknown" in found:
        return f"Its state is unknown: {found['unknown']}"
    bad = [
        each
        for each in found["certificates"]
        if each["status"] in fail_on and (kubelet_serving or each.get("renewed_by") != "opt_in")
    ]
    return "; ".join(f"{each.get('name')} is {each['status']} ({each.get('reason')})" for each in bad)
