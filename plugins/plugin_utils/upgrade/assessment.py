"""Find where a cluster stands, fetch what its upgrade needs, and collect what is in the way. `check` uses this too."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Mapping

from ...module_utils.errors import Day2Error
from ...module_utils.features.drain.forecast import Forecast
from ...module_utils.features.upgrade.feature import Upgrades
from ...module_utils.records import Json, record
from ..driver.run import Run
from ..driver.steps import Call, Reports, has_failed
from ..phases.cluster_view import cluster_answer
from ..phases.programs import with_programs
from ..rollout.drains import Drainer
from ..settings.upgrade import Upgrade
from .plan import OBSERVED, ClusterVersions, HostVersions, Standing

# Kubespray installs CoreDNS itself, and has kubeadm skip it.
KUBESPRAYS_ADDONS = ["coredns"]
_PREPARED = {"refusals": [str], "etcd_tags": [str], "changes": {"*": [dict]}, "hand_edits": {"*": [str]}}


@dataclass(frozen=True)
class Obstacles:
    # By host, what its upgrade would change.
    prepared: Reports = field(default_factory=dict)
    forecasts: Mapping[str, Forecast] = field(default_factory=dict)
    # By host, what stands in the way.
    errors: Mapping[str, str] = field(default_factory=dict)


def observe(run: Run, hosts: list[str], version: str) -> Reports:
    call = Call("upgrade", {"step": "observe", "version": version}, shape=OBSERVED)
    return run.attempt("Find which versions each host runs", dict.fromkeys(hosts, call))


def ask_cluster(run: Run, title: str, options: Json) -> Json:
    return cluster_answer(run, title, Call("upgrade", options, prints=True))


def cluster_versions(run: Run, is_kubespray: bool) -> ClusterVersions:
    options = {"step": "cluster", "skip_addons": KUBESPRAYS_ADDONS if is_kubespray else []}
    return record(ClusterVersions, ask_cluster(run, "Find which versions the cluster has", options))


def standing_of(run: Run, wanted: Upgrade, observed: Reports) -> Standing:
    cluster = cluster_versions(run, wanted.kubesprays_version is not None)
    standing = Standing(wanted, {host: record(HostVersions, each) for host, each in observed.items()}, cluster)
    if not standing.api_servers:
        raise Day2Error(
            "The cluster has no API server that is a static pod of kubeadm's, so kubeadm cannot upgrade it."
        )
    return standing


def options_for(standing: Standing, step: str) -> Json:
    wanted = standing.wanted
    return {
        **wanted.options("version", "etcd_tag", "ignore_preflight_errors", "allow_unsafe_flags"),
        "step": step,
        "previous": str(standing.previous),
        "skip_addons": KUBESPRAYS_ADDONS if wanted.kubesprays_version is not None else [],
    }


def obstacles(run: Run, standing: Standing, drainer: Drainer, is_preview: bool) -> Obstacles:
    """Have each host that is due fetch its programs and images, and try them. A preview keeps nothing."""
    options, settings = {**options_for(standing, "prepare"), "images": standing.images}, run.settings(Upgrade)
    call = Call("upgrade", options, preview=is_preview, shape=_PREPARED)
    work = {
        host: functools.partial(
            with_programs, call, [] if standing.hosts[host].has_programs else settings[host].binaries
        )
        for host in standing.due
    }
    reports = run.attempt("Fetch the programs and images, and try them", work)
    reasons = {host: [str(each["msg"])] if has_failed(each) else each["refusals"] for host, each in reports.items()}
    nodes = {host: each.node for host, each in standing.hosts.items() if each.needs_drain(standing.target)}
    outlook = drainer.foresee(run, nodes) if nodes else None
    for host, reason in (outlook.refusals(may_wait=bool(outlook.leftovers)) if outlook else {}).items():
        reasons[host].append(reason)
    errors = {host: " ".join(each) for host, each in reasons.items() if each}
    return Obstacles(reports, outlook.forecasts if outlook else {}, errors)


def drainer_for(run: Run) -> Drainer:
    return Drainer(Upgrades.name, run.first(Upgrade).drain)
