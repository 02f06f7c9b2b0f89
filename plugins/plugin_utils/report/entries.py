"""Make each host's entry in the report: its own result, and what only all hosts together show."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Iterable, Iterator, Mapping, Sequence

from ...module_utils.config.components import APISERVER
from ...module_utils.config.encryption import FLAG
from ...module_utils.config.findings import (
    CONFIGURE_KUBELET,
    DRIFT,
    ENCRYPTION_TOPIC,
    INSTALL_TIMER,
    RECONCILE,
    UNHEALTHY,
    Finding,
    finding,
)
from ...module_utils.config.secrets import rewritten
from ...module_utils.errors import Day2Error
from ...module_utils.pki.copies import supersedes
from ...module_utils.records import Json, fits, record
from .. import addresses
from ..driver.steps import Controller
from ..host_facts import HostFacts
from ..redactor import without_sealed
from ..rollout.pending import ETCD_FILES
from ..settings.report import Report
from . import backups, nodes
from .comparison import SHAPE, ComparedHost, Inventory, compare
from .findings import IDENTITY, cluster_of, unfinished_encryption
from .inputs import as_hosts

# A worker's word puts no other command on the list of things to do.
_FIXES_OF_WORKERS = (CONFIGURE_KUBELET, INSTALL_TIMER, RECONCILE)
_OF_THE_CLUSTER = (*IDENTITY, "nodes", "newest_backup")


@dataclass(frozen=True)
class HostResult:
    # The result of cert_check, and what the comparison with the inventory adds to it.
    checked: Json
    findings: Sequence[Finding] = ()
    notes: Sequence[str] = ()


def entries(
    controller: Controller, by_host: Mapping[str, HostResult], view: Json, settings: Report, now: datetime
) -> Json:
    """`view` is what a control-plane host outside the run has said of the cluster, if one was asked."""
    inventory = controller.inventory
    trusted = inventory.etcd_and_control_plane
    hosts = {host: _entry(host, each, host in trusted) for host, each in by_host.items()}
    results = {host: each.checked for host, each in by_host.items() if "unknown" not in hosts[host]}
    for host, note in _stale_master_copies(results, inventory.first_etcd):
        hosts[host].setdefault("notes", []).append(note)
    _judge_shutdown(inventory.control_plane, results, hosts, settings.wants_graceful_shutdown)
    if unfinished_encryption(hosts):
        for entry in (each for each in hosts.values() if "findings" in each):
            entry["findings"] = [each for each in entry["findings"] if each.get("topic") != ENCRYPTION_TOPIC]
    _add_differences(controller, results, hosts, view)
    _judge_backups(controller, results, hosts, settings, now)
    _name_the_cluster(hosts, view, settings.cluster_name)
    return hosts


def _entry(name: str, result: HostResult, is_trusted: bool) -> Json:
    """Return a host's own entry. One host's answer, however odd, must not cost the others theirs."""
    checked = {key: each for key, each in result.checked.items() if is_trusted or key not in _OF_THE_CLUSTER}
    for key, more in (("findings", result.findings), ("notes", result.notes)):
        if isinstance(checked.get(key), list):
            checked[key] = [*checked[key], *more]
    try:
        entry = dict(as_hosts({name: rewritten(checked, {}, without_sealed)})[name])
    except Day2Error as error:
        return {"unknown": str(error)}
    if "findings" in entry:
        entry["findings"] = [_own_finding(name, each, is_trusted) for each in entry["findings"]]
    return entry


def _own_finding(host: str, given: Json, is_trusted: bool) -> Finding:
    fix = given.get("fix", "") if is_trusted or given.get("fix") in _FIXES_OF_WORKERS else ""
    return finding(given["kind"], host, given["message"], fix, given.get("topic", ""))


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
            hosts[host].setdefault("findings", []).append(finding(DRIFT, host, text, RECONCILE))
        elif len(control_plane) > 1:
            text = "kube-apiserver cannot drain, so its restart loses requests. Set day2_graceful_shutdown."
            hosts[host].setdefault("notes", []).append(text)


def _add_differences(controller: Controller, results: Json, hosts: Json, view: Json) -> None:
    """Add a finding wherever hosts differ from each other or from the inventory, and for each node that is not well."""
    known = controller.inventory
    names_of = functools.partial(addresses.names_by_host, controller)
    inventory = Inventory(known.control_plane, known.etcd_members, known.nodes, names_of)
    states = {
        host: results[host]["node_states"]
        for host in known.control_plane
        if fits(results.get(host, {}).get("node_states"), nodes.NODE_STATES)
    }
    compared = {
        host: _compared(controller, host, result, hosts[host], states.get(host, []))
        for host, result in results.items()
        if fits(result.get("to_compare"), SHAPE)
    }
    if unfinished_encryption(hosts):
        paths = [results.get(host, {}).get("encryption_file") for host in known.control_plane]
        compared = {host: _without_encryption(each, paths) for host, each in compared.items()}
    _place(compare(compared, inventory), hosts)

    reporter = next(iter(states), next(iter(hosts)))
    listed = states.get(reporter, view.get("node_states"))
    hosts[reporter]["nodes"] = {} if listed is None else nodes.tally(listed)
    if listed is not None:
        _place(nodes.node_findings(listed, compared, inventory, None if states else list(hosts)), hosts)
    elif "reason" in view:
        message = f"The nodes' state is unknown: {view['reason'].rstrip('.')}. Check the control-plane hosts too."
        _place([finding(UNHEALTHY, reporter, message)], hosts)


def _compared(controller: Controller, host: str, result: Json, entry: Json, states: list[Json]) -> ComparedHost:
    facts = controller.state.read(HostFacts, host)
    own = {
        "trusted": host in controller.inventory.etcd_and_control_plane,
        "node_name": facts.node_name,
        "is_blank": bool(facts) and not facts.components,
        "nodes": [each["name"] for each in states],
        "etcd": entry.get("etcd"),
    }
    return record(ComparedHost, {**result["to_compare"], **own})


def _without_encryption(host: ComparedHost, paths: Sequence[object]) -> ComparedHost:
    """Leave out the encryption file and its flag, in which hosts differ until the playbook encryption has ended."""
    flags = {
        name: {flag: forms for flag, forms in each.items() if (name, flag) != (APISERVER, f"--{FLAG}")}
        for name, each in host.flags.items()
    }
    return replace(host, flags=flags, files={path: each for path, each in host.files.items() if path not in paths})


def _judge_backups(controller: Controller, results: Json, hosts: Json, settings: Report, now: datetime) -> None:
    """Add the newest archive to the first control-plane host's entry, once all that may know of one are read."""
    inventory = controller.inventory
    trusted = inventory.etcd_and_control_plane
    host = next((each for each in inventory.control_plane if each in results), None)
    if not host:
        return
    found = backups.find({each: results[each] for each in trusted if each in results}, settings.backup_folder)
    hosts[host]["newest_backup"] = backups.newest(found, now)
    to_come = set(trusted).intersection(controller.vars["ansible_play_hosts"]) - set(hosts)
    if not to_come:
        _place(backups.judge(found, settings.backup_max_age, now, host), hosts)


def _name_the_cluster(hosts: Json, view: Json, given_name: str) -> None:
    """Give every entry the cluster's name, so that each row and each metric has it."""
    if view and not cluster_of(hosts):
        next(iter(hosts.values())).update({key: view[key] for key in IDENTITY if key in view})
    name = given_name or cluster_of(hosts).get("cluster_name")
    if name:
        for entry in hosts.values():
            entry["cluster_name"] = name


def _place(findings: Iterable[Finding], hosts: Json) -> None:
    for each in findings:
        # A host that was left out of this run is named in the message, and another must carry it.
        for host in [host for host in each["hosts"] if host in hosts] or list(hosts)[:1]:
            hosts[host].setdefault("findings", []).append({**each, "hosts": [host]})
