"""Gathers all hosts' results into the table, the report files, and each host's verdict."""

from __future__ import annotations

import contextlib
import functools
import os
from typing import Any, Iterator

from ..module_utils.config.durations import utc_now
from ..module_utils.config.findings import DRIFT, finding
from ..module_utils.config.secrets import rewritten
from ..module_utils.errors import Day2Error
from ..module_utils.node import files
from ..module_utils.pki.copies import supersedes
from ..module_utils.records import Json, fits, record
from ..plugin_utils import addresses, groups, roster
from ..plugin_utils.actions import Action
from ..plugin_utils.report.comparison import SHAPE, Inventory, Standing, compare
from ..plugin_utils.report.files import render
from ..plugin_utils.report.inputs import as_hosts
from ..plugin_utils.report.table import table
from ..plugin_utils.veil import without_sealed


class ActionModule(Action):
    _requires_connection = False

    def act(self, args: Json) -> Json:
        results = {host: found for host, found in args["results"].items() if found and not found.get("skipped")}
        hosts = {name: _entry(name, found, args["timers"].get(name, {})) for name, found in results.items()}
        for host, note in _stale_master_copies(results, args["first_etcd"]):
            hosts[host].setdefault("notes", []).append(note)
        self._judge_shutdown(results, hosts, args["graceful_shutdown"])
        for each in compare(self._standings(results, hosts), self._inventory()):
            # One that was left out of this run is named in the message, and another must carry it.
            for host in [host for host in each["hosts"] if host in hosts] or list(hosts)[:1]:
                hosts[host].setdefault("findings", []).append({**each, "hosts": [host]})
        folder = args["dir"]
        for name, text in render(hosts, utc_now()).items() if folder and hosts and not self._task.check_mode else ():
            files.place(files.write_to(os.path.join(folder, name), text.encode(), 0o644))
        failures = {name: _failure(found, args["fail_on"], args["kubelet_serving"]) for name, found in hosts.items()}
        if hosts:
            self.say(table(hosts))
        return {"failures": {name: text for name, text in failures.items() if text}}

    def _judge_shutdown(self, results: Json, hosts: Json, is_wanted: bool) -> None:
        """With one API server there is no other to send its requests to."""
        control_plane = groups.members(self.vars["groups"], "kube_control_plane")
        for host in (host for host in control_plane if "certificates" in hosts.get(host, {})):
            lacks = results[host].get("shutdown_lacks")
            if not lacks or not fits(lacks, [str]):
                continue
            if is_wanted:
                text = (
                    f"kube-apiserver lacks {', '.join(lacks)} for day2_graceful_shutdown. Run day2.kubeadm.reconcile."
                )
                hosts[host].setdefault("findings", []).append(finding(DRIFT, host, text))
            elif len(control_plane) > 1:
                text = "kube-apiserver cannot drain, so its restart loses requests. Set day2_graceful_shutdown."
                hosts[host].setdefault("notes", []).append(text)

    def _standings(self, results: Json, hosts: Json) -> dict[str, Standing]:
        trusted, found = groups.turn_takers(self.vars["groups"]), {}
        for name, result in results.items():
            if "unknown" not in hosts[name] and fits(result.get("to_compare"), SHAPE):
                own = {"trusted": name in trusted, "node_name": str(roster.said_by(name).get("node_name"))}
                found[name] = record(Standing, {**result["to_compare"], "etcd": hosts[name].get("etcd"), **own})
        return found

    def _inventory(self) -> Inventory:
        known = self.vars["groups"]
        control_plane = groups.members(known, "kube_control_plane")
        nodes = list(dict.fromkeys(host for name in groups.CLUSTER for host in groups.members(known, name)))
        names_of = functools.partial(addresses.names_by_host, self.vars)
        return Inventory(control_plane, groups.members(known, "etcd") or control_plane, nodes, names_of)


def _entry(name: str, result: Any, timer: Json) -> Json:
    """One host's answer, however odd, must not cost the others their report."""
    if isinstance(result.get("findings"), list) and isinstance(timer.get("findings"), list):
        result = {**result, "findings": [*result["findings"], *timer["findings"]]}
    try:
        entry = dict(as_hosts({name: rewritten(result, {}, without_sealed)})[name])
    except Day2Error as error:
        return {"unknown": str(error)}
    if "findings" in entry:
        entry["findings"] = [finding(each["kind"], name, each["message"]) for each in entry["findings"]]
    return entry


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
    said = [f"{each.get('name')} is {each['status']} ({each.get('reason')})" for each in bad]
    return "; ".join([*said, *(each["message"] for each in found.get("findings", []) if each["kind"] in fail_on)])
