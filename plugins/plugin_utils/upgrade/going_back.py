"""The first part of an upgrade's rollback: the kubelets and the addons, which may not be newer than the API servers."""

from __future__ import annotations

import os
from typing import Iterator, Mapping

from ...module_utils.config.components import APISERVER, KUBELET
from ...module_utils.config.releases import Release, release_in
from ...module_utils.errors import Day2Error
from ...module_utils.features.upgrade.feature import Upgrades, releases_in
from ..driver.run import Run
from ..driver.steps import Reports
from ..phases import everyone
from ..report.words import some
from ..rollout import order, runs
from ..rollout import roll as rolls
from ..rollout.roll import Rules
from ..settings.rollout import Restart
from ..settings.upgrade import IsKubespray
from .assessment import KUBESPRAYS_ADDONS, ask_cluster, cluster_versions, observe
from .plan import ClusterVersions

# What day2_allow_unsafe_flags lists to go back a minor release, before the restore of its archive.
MINOR = "minor-rollback"


def with_whole_upgrade(histories: runs.Histories, chosen: list[str]) -> list[str]:
    """Add the other runs that have worked on the same upgrade."""
    targets = {versions[1] for run, versions in _upgrades(histories) if run in chosen}
    return sorted({*chosen, *(run for run, versions in _upgrades(histories) if versions[1] in targets)})


def undo_kubelets_and_addons(run: Run, histories: runs.Histories, undo_runs: Mapping[str, str]) -> None:
    """Do nothing unless these runs are an upgrade that is still in place. `undo_runs` has each host's own."""
    chosen = {name for names in undo_runs.values() for name in names.split(",")}
    versions = min((each for name, each in _upgrades(histories) if name in chosen), default=None)
    if not versions:
        return
    everyone.require_no_serial(run, "The rollback of an upgrade")
    (previous, target), restart = versions, run.first(Restart)
    observed = run.require(observe(run, run.hosts, str(target)))
    kubelets = [host for host, each in observed.items() if undo_runs[host] and each["kubelet"] != str(previous)]
    traces = (trace for history in histories.values() for name, trace in history.items() if name in chosen)
    has_control_plane = any(APISERVER in os.path.basename(path) for trace in traces for path in trace.in_place)
    if not kubelets and not has_control_plane:
        return
    is_minor = previous.series != target.series
    if is_minor and MINOR not in restart.allow_unsafe_flags:
        raise Day2Error(
            f"That run upgraded from {previous} to {target}, and {previous} may not read what {target} has stored."
            f" Nothing was changed. To go back, list {MINOR} in day2_allow_unsafe_flags, and afterwards restore the"
            " archive from before the upgrade. See docs/upgrades.md."
        )
    cluster = cluster_versions(run, run.first(IsKubespray).value)
    _require_no_newer_kubelet(cluster, observed, kubelets, previous)
    then = "Restore the archive afterwards." if is_minor else "etcd keeps its version."
    run.show_plan(
        [f"Go back from {target} to {previous}: the kubelets, the addons, and then the control plane. {then}"]
    )
    pending = rolls.pending_for(run, kubelets)
    for host, each in pending.items():
        each.undo_run, each.undo_component, each.needs_drain = undo_runs[host], KUBELET, is_minor
    rules = Rules(may_force=False, may_defer=False, direction=order.BACK, drains_for=Upgrades.name)
    rolls.carry_out(run, rolls.prepare(run, pending, rules))
    # The archive has the addons and the records of a minor upgrade.
    if not (is_minor or run.check_mode or cluster.is_at(previous)):
        options = {"step": "finish", "version": str(previous), "previous": str(target), "timeout": restart.timeout}
        skipped = KUBESPRAYS_ADDONS if run.first(IsKubespray).value else []
        ask_cluster(run, f"Take kubeadm's records and addons back to {previous}", {**options, "skip_addons": skipped})


def _require_no_newer_kubelet(cluster: ClusterVersions, observed: Reports, going: list[str], previous: Release) -> None:
    """`going` are the hosts whose kubelets go back. A host's own word is more recent than its Node."""
    own = {each["node"]: "" if host in going else each["kubelet"] for host, each in observed.items()}
    newer = [node for node, each in {**cluster.kubelets, **own}.items() if (release_in(each) or previous) > previous]
    if newer:
        raise Day2Error(
            f"The kubelets of {some(newer)} would be newer than the API servers of {previous}. Nothing was changed. Add"
            " their hosts to the run. A host that has joined since must first leave, by day2.kubeadm.remove."
        )


def _upgrades(histories: runs.Histories) -> Iterator[tuple[str, tuple[Release, Release]]]:
    for history in histories.values():
        for run, trace in history.items():
            yield from ((run, each) for each in map(releases_in, trace.tried) if each)
