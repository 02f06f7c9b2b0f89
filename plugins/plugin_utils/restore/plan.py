"""Decide whether and how to restore, from an archive's index and the hosts' reports. Nothing here does I/O."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Iterator, Sequence

from ...module_utils.config.archive import BUMP_MARGIN, is_restored
from ...module_utils.config.components import ETCD
from ...module_utils.errors import Day2Error
from ...module_utils.features.restore.options import DONE, MARKED, STARTED, SWAPPED, SWAPPING, RestorePlan, has_reached
from ...module_utils.pki.certificates import certificates_in
from ...module_utils.records import Json, record
from . import membership, versions
from .membership import Reports, members_of

# Clients may have seen revisions that no member remembers. A busy cluster makes this many in a second.
_REVISIONS_PER_SECOND = 2000
# What the operator must do before a host that was left out returns.
BEFORE_RETURN = (
    "Members that are left out keep the old data, and would serve it as a second cluster. Before such a host is"
    " switched on, cut it off from the API's balancers and clients. Then stop its kubelet, etcd and API server, put it"
    " back in the inventory, and run day2.kubeadm.replace_member for it"
)


@dataclass(frozen=True)
class Request:
    """The restore that the operator asks for. A drill is a run with --check."""

    index: Json
    digest: str
    run: str
    now: datetime
    confirmed: bool = False
    forced: bool = False
    is_drill: bool = False
    # The members that the operator agrees to do without, by name.
    leave_out: Sequence[str] = ()

    @property
    def age(self) -> float:
        """The archive's age in seconds."""
        return (self.now - datetime.strptime(self.index["created"], "%Y-%m-%dT%H:%M:%S%z")).total_seconds()


@dataclass(frozen=True)
class EarlierRestore:
    """The latest restore of this archive that has begun.

    Each host stores a progress record, with the phase that it has reached and the plan (under the key "order"). The
    live etcd members show what has become of the data since.
    """

    plan: RestorePlan
    reports: Reports

    @property
    def progress_by_host(self) -> dict[str, Json]:
        """The progress records of the hosts that took part in this restore."""
        stored = {host: report["progress"] for host, report in self.reports.items()}
        return {host: each for host, each in stored.items() if each.get("order", {}).get("id") == self.plan.id}

    @property
    def time(self) -> str:
        """When the data was swapped. If no host has recorded that, when the run began, as its id tells."""
        began = re.sub(r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z.*", r"\1-\2-\3T\4:\5:\6Z", self.plan.id)
        return str(max(progress.get("swapped_at", began) for progress in self.progress_by_host.values()))

    @property
    def is_serving(self) -> bool:
        """Whether the restored data has a quorum, and clients have had an API server on it."""
        if not self._all_reached(SWAPPED) or any(map(self._has_another_restore_open, self.reports.values())):
            return False
        has_served = self._any_reached(STARTED) or any(report.get("api_is_ready") for report in self.reports.values())
        members = members_of(self.reports, ETCD)
        return has_served and any(each["may_work"] and self._runs_restored(ETCD, each) for each in members)

    @property
    def is_done(self) -> bool:
        return self._all_reached(DONE)

    @property
    def has_swapped(self) -> bool:
        return self._any_reached(SWAPPING)

    @property
    def hosts_with_other_data(self) -> list[str]:
        """The hosts that have no data, or another cluster's, and are not just waiting for their swap."""
        return [
            host
            for host, report in self.reports.items()
            if host not in self.progress_by_host or has_reached(self.progress_by_host[host], SWAPPED)
            if any(self._has_other_data(name, each) for name, each in report["members"].items())
        ]

    def can_resume(self, fresh: RestorePlan) -> bool:
        """Return whether this restore can go on: it has not served, has the same members, and has lost no data."""
        has_same_members = all(
            sorted(cluster["members"].split(",")) == sorted(fresh.clusters.get(name, {}).get("members", "").split(","))
            for name, cluster in self.plan.clusters.items()
        )
        is_intact = len(self.progress_by_host) == len(self.reports) and not self.hosts_with_other_data
        return has_same_members and is_intact and not self._any_reached(STARTED)

    def _runs_restored(self, cluster: str, member: Json) -> bool:
        """Return whether a member runs the restored data, by the recorded cluster id or else by its revision."""
        recorded_ids = {progress.get("cluster_id") for progress in self.progress_by_host.values()} - {"", None}
        if recorded_ids and cluster == ETCD:
            return member["cluster_id"] in recorded_ids
        return bool(member["cluster_id"]) and is_restored(self.plan.clusters.get(cluster, {}), member["revision"])

    def _has_other_data(self, cluster: str, member: Json) -> bool:
        if cluster != ETCD and cluster not in self.plan.clusters:
            return False
        return not member.get("has_data", True) or bool(
            member["cluster_id"] and not self._runs_restored(cluster, member)
        )

    def _has_another_restore_open(self, report: Json) -> bool:
        progress = report["progress"]
        return (
            has_reached(progress, MARKED)
            and not has_reached(progress, STARTED)
            and progress["order"]["id"] != self.plan.id
        )

    def _all_reached(self, phase: str) -> bool:
        return all(has_reached(progress, phase) for progress in self.progress_by_host.values())

    def _any_reached(self, phase: str) -> bool:
        return any(has_reached(progress, phase) for progress in self.progress_by_host.values())


def earlier_restore(request: Request, reports: Reports) -> EarlierRestore | None:
    """Return the latest restore of this archive that has begun, or None if there is none or the run is forced."""
    begun = [report["progress"] for report in reports.values() if has_reached(report["progress"], MARKED)]
    plans = [progress["order"] for progress in begun if progress["order"]["archive"] == request.digest]
    if request.forced or not plans:
        return None
    return EarlierRestore(record(RestorePlan, max(plans, key=lambda each: each["id"])), reports)


def plan_for(request: Request, reports: Reports) -> RestorePlan | None:
    """Return the plan to run, which may be an interrupted one, or None if the restore is done. Raise to refuse."""
    membership.require_archives_cluster(request.index, reports)
    membership.require_whole_cluster(reports)
    earlier = None if request.is_drill else earlier_restore(request, reports)
    if earlier and earlier.is_serving:
        _require_same_data(earlier)
        return None if earlier.is_done else replace(earlier.plan, only_checks=True)
    versions.require_no_downgrade(request.index, reports)
    plan = _new_plan(request, reports)
    if earlier and earlier.can_resume(plan):
        if not earlier.has_swapped:
            _require_confirmation(request, reports)
        return earlier.plan
    if not request.is_drill:
        _require_leave_out(request, plan)
        _require_confirmation(request, reports)
    return plan


def may_serve(reports: Reports) -> bool:
    """Return whether etcd may still be serving data. A member that cannot be asked does not count as down."""
    is_empty = [report["serves"] is False for report in reports.values() if "serves" in report]
    return any(each["may_work"] for each in members_of(reports, ETCD)) and not (is_empty and all(is_empty))


def left_out_names(plan: RestorePlan) -> list[str]:
    return list(dict.fromkeys(each["name"] for each in plan.left_out))


def left_out_text(plan: RestorePlan) -> str:
    return ", ".join(f"{each['name']} ({each['peer_urls'][0]})" for each in plan.left_out)


def cas_to_publish(index: Json, reports: Reports) -> Iterator[Json]:
    """Yield each CA that has changed since the backup, with a target in the form that rotate_ca uses.

    The restored ConfigMaps hold the CAs from the time of the backup, and must be brought up to date.
    """
    present: Json = next((report["cas"] for report in reports.values() if "cas" in report), {})
    for family, pem in index["keys"].get("cas", {}).items():
        archived, current = certificates_in(pem), certificates_in(present.get(family))
        if not current or archived == current:
            continue
        for old in archived:
            target = {
                "old": old.pem.decode(),
                "new": current[0].pem.decode(),
                "signer": "new",
                "only": old not in current,
            }
            yield {"family": family, "target": target}


def _require_same_data(earlier: EarlierRestore) -> None:
    hosts = ", ".join(earlier.hosts_with_other_data)
    if hosts:
        raise Day2Error(
            f"it was restored at {earlier.time}, and that cluster serves, but {hosts}"
            " has other data or none. To keep what was written since, run day2.kubeadm.replace_member for each such"
            " host. To restore all members again, set day2_force_restore"
        )


def _require_confirmation(request: Request, reports: Reports) -> None:
    if may_serve(reports) and not request.confirmed:
        raise Day2Error(
            "etcd has a quorum, and all that was written after the backup would be lost. See what that is with --check,"
            " then set day2_restore_confirm to true"
        )


def _require_leave_out(request: Request, plan: RestorePlan) -> None:
    """Raise unless day2_restore_leave_out names every missing member. One that does not answer may still run."""
    names = left_out_names(plan)
    if not set(names) <= set(request.leave_out):
        raise Day2Error(
            f"etcd has members that the inventory lacks: {left_out_text(plan)}. Add their hosts, or set"
            f" day2_restore_leave_out={','.join(names)} to restore without them. {BEFORE_RETURN}"
        )


def _new_plan(request: Request, reports: Reports) -> RestorePlan:
    clusters, left_out = {}, []
    for name, snapshot in request.index["etcd"].items():
        members = members_of(reports, name)
        seen = [
            *(each["revision"] for each in members),
            *(report["progress"].get("revision", 0) for report in reports.values()),
        ]
        if members:
            clusters[name] = {
                "members": ",".join(f"{each['name']}={url}" for each in members for url in each["peer_urls"]),
                "bump": max(max(seen) - snapshot["revision"], int(request.age) * _REVISIONS_PER_SECOND, 0)
                + BUMP_MARGIN,
                "revision": snapshot["revision"],
                "size": snapshot["size"],
            }
            left_out += [{**each, "cluster": name} for each in membership.left_out(request.index, reports, name)]
    return RestorePlan(request.run, request.digest, clusters, left_out)
