"""Gather all hosts' results into the table, the report files, and each host's verdict."""

from __future__ import annotations

import functools
import os
from dataclasses import dataclass, field
from typing import Iterator, Mapping

from ...module_utils.config.durations import utc_now
from ...module_utils.config.findings import DRIFT, finding
from ...module_utils.config.secrets import rewritten
from ...module_utils.errors import Day2Error
from ...module_utils.node import files
from ...module_utils.pki.copies import supersedes
from ...module_utils.records import Json, fits, record
from .. import addresses
from ..driver.steps import Controller
from ..host_facts import HostFacts
from ..redactor import without_sealed
from ..rollout.pending import ETCD_FILES
from ..settings.report import Report
from .comparison import SHAPE, ComparedHost, Inventory, compare
from .files import render
from .inputs import as_hosts
from .table import table


@dataclass(frozen=True)
class HostResult:
    # The result of cert_check, and how the host's timer differs from the inventory.
    checked: Json
    timer_findings: list[Json]


@dataclass
class _Results:
    """Those of all batches so far."""

    by_host: dict[str, HostResult] = field(default_factory=dict)


def publish(
    controller: Controller, role: str, own: Mapping[str, HostResult], settings: Report, kubelet_serving: bool
) -> dict[str, str]:
    """Print the table and write the files, for these hosts and those before. Return why each of these fails."""
    with controller.state.held(_Results, role) as known:
        known.by_host.update(own)
        results = {host: each.checked for host, each in known.by_host.items()}
        hosts = {host: _entry(host, each) for host, each in known.by_host.items()}
        for host, note in _stale_master_copies(results, controller.inventory.first_etcd):
            hosts[host].setdefault("notes", []).append(note)
        _judge_shutdown(controller.inventory.control_plane, results, hosts, settings.wants_graceful_shutdown)
        _add_differences(controller, results, hosts)
        if settings.folder and not controller.check_mode:
            for name, text in render(hosts, utc_now()).items():
                files.place(files.write_to(os.path.join(settings.folder, name), text.encode(), 0o644))
        controller.say(table(hosts))
    failures = {host: _failure(hosts[host], settings.fail_on, kubelet_serving) for host in own}
    return {host: text for host, text in failures.items() if text}


def _entry(name: str, result: HostResult) -> Json:
    """Return a host's entry in the report. One host's answer, however odd, must not cost the others theirs."""
    checked = result.checked
    if isinstance(checked.get("findings"), list):
        checked = {**checked, "findings": [*checked["findings"], *result.timer_findings]}
    try:
        entry = dict(as_hosts({name: rewritten(checked, {}, without_sealed)})[name])
    except Day2Error as error:
        return {"unknown": str(error)}
    if "findings" in entry:
        entry["findings"] = [finding(each["kind"], name, each["message"]) for each in entry["findings"]]
    return entry


def _stale_master_copies(results: Json, master: str) -> Iterator[tuple[str, str]]:
    well_formed = {
        host: each["etcd_files"] for host, each in results.items() if fits(each.get("etcd_files"), ETCD_FILES)
    }
    held = well_formed.get(master, {}).get("held", {})
    for host, found in well_formed.items():
        stale = [name for name, each in found.get("own", {}).items() if name in held and supersedes(each, held[name])]
        if stale and host != master:
            text = (
                f"{master} has another master copy of {', '.join(stale)}, which Kubespray's next run would put here."
                " Run day2.kubeadm.renew before it."
            )
            yield host, text


def _judge_shutdown(control_plane: list[str], results: Json, hosts: Json, is_wanted: bool) -> None:
    """Name each API server that cannot drain. If it is the only one, there is no other to take its requests."""
    for host in control_plane:
        lacks = results[host].get("shutdown_lacks") if "certificates" in hosts.get(host, {}) else None
        if not lacks or not fits(lacks, [str]):
            continue
        if is_wanted:
            text = f"kube-apiserver lacks {', '.join(lacks)} for day2_graceful_shutdown. Run day2.kubeadm.reconcile."
            hosts[host].setdefault("findings", []).append(finding(DRIFT, host, text))
        elif len(control_plane) > 1:
            text = "kube-apiserver cannot drain, so its restart loses requests. Set day2_graceful_shutdown."
            hosts[host].setdefault("notes", []).append(text)


def _add_differences(controller: Controller, results: Json, hosts: Json) -> None:
    """Add a finding wherever hosts differ from each other, or the cluster from the inventory."""
    known, compared = controller.inventory, {}
    for name, result in results.items():
        if "unknown" not in hosts[name] and fits(result.get("to_compare"), SHAPE):
            own = {
                "trusted": name in known.etcd_and_control_plane,
                "node_name": controller.state.read(HostFacts, name).node_name,
            }
            compared[name] = record(ComparedHost, {**result["to_compare"], "etcd": hosts[name].get("etcd"), **own})
    names_of = functools.partial(addresses.names_by_host, controller)
    for each in compare(compared, Inventory(known.control_plane, known.etcd_members, known.nodes, names_of)):
        # A host that was left out of this run is named in the message, and another must carry it.
        for host in [host for host in each["hosts"] if host in hosts] or list(hosts)[:1]:
            hosts[host].setdefault("findings", []).append({**each, "hosts": [host]})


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
