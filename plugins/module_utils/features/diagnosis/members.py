"""Report etcd as one host sees it: its members, its leader, its alarms and its size."""

from __future__ import annotations

import logging
from dataclasses import dataclass, field
from functools import partial
from typing import Iterator

from ...checks import health
from ...clients import http
from ...clients.etcd import Etcd, Member
from ...cluster.access import Access
from ...cluster.membership import own_member
from ...cluster.restores import latest_plan, restored_by
from ...config.args import items, last
from ...config.etcd_file import quota_of
from ...config.findings import DEFRAG, REPLACE_MEMBER, UNHEALTHY, Finding, finding
from ...config.urls import endpoint
from ...errors import Day2Error
from ...records import Json

log = logging.getLogger(__name__)

SPLIT_ADVICE = (
    "Stop the kubelet, etcd and the API server on those hosts at once. Then run day2.kubeadm.replace_member for each,"
    " with its host in the inventory"
)
_NEARLY_FULL = 0.8
_ALARMS = {
    "NOSPACE": ("so etcd refuses all writes. Run day2.kubeadm.defrag", DEFRAG),
    "CORRUPT": ("since its data differs from its peers'. Run day2.kubeadm.replace_member for its host", REPLACE_MEMBER),
}


@dataclass
class View:
    """One etcd cluster as this host sees it. A field is empty if its value is unknown."""

    members: list[Json] = field(default_factory=list)
    # The rest is about this host's own member.
    member: str = ""
    cluster_id: str = ""
    leader: str = ""
    alarms: list[str] = field(default_factory=list)
    db_size_bytes: int | None = None
    quota_bytes: int | None = None
    # The id of the restore that has made this member's cluster, if one has.
    restored_by: str = ""
    # Why the members, or this member's status, could not be read.
    unknown: str = ""

    def findings(self, cluster: str, host: str) -> Iterator[Finding]:
        label = f"The {cluster} member {self.member}"
        for alarm in self.alarms:
            advice, fix = _ALARMS.get(alarm, ("so read its log", ""))
            yield finding(UNHEALTHY, host, f"{label} has raised the alarm {alarm}, {advice}.", fix)
        if self.cluster_id and self.members and not self.leader:
            advice = "Bring a majority back, or run day2.kubeadm.restore"
            yield finding(UNHEALTHY, host, f"{label} has no leader, so it serves nothing. {advice}.")
        size, quota = self.db_size_bytes or 0, self.quota_bytes
        if quota and size > _NEARLY_FULL * quota:
            message = (
                f"{label} has {size >> 20} MiB of data, {size / quota:.0%} of its quota, at which it refuses all"
                " writes. Run day2.kubeadm.defrag, or raise quota-backend-bytes."
            )
            yield finding(UNHEALTHY, host, message, DEFRAG)


def view_of(access: Access, cluster: str) -> View:
    etcd, component, view = access.etcd(cluster), access.host.components.get(cluster), View()
    members: list[Member] = []
    try:
        members = etcd.survey() if etcd else []
        view.unknown = "" if etcd else "this host has no valid certificate for it"
    except Day2Error as error:
        log.debug("the members of %s are unknown: %s", cluster, error)
        view.unknown = str(error)
    view.members = [_described(each, can_ask=any(not each.error for each in members)) for each in members]
    if not (etcd and component):
        return view
    own = own_member(members, component)
    view.member = own.label if own else last(component.flags, "name", "default")
    try:
        status = etcd.call(health.client_endpoint(component), "maintenance/status", {})
        header = status.get("header", {})
        view.cluster_id, view.db_size_bytes = str(header.get("cluster_id")), int(status.get("dbSize", 0))
        view.quota_bytes = quota_of(component.flags)
        view.leader = next((each.label for each in members if each.id == status.get("leader")), "")
        # Every member lists all alarms, as in "memberID:123 alarm:NOSPACE". One that names no member is everyone's.
        for line in status.get("errors", []):
            fields = dict(pair.partition(":")[::2] for pair in line.split())
            is_anothers = fields.get("memberID") in {each.id for each in members} - {header.get("member_id")}
            if "alarm" in fields and not is_anothers:
                view.alarms.append(fields["alarm"])
    except Day2Error as error:
        log.debug("the status of this host's member of %s is unknown: %s", cluster, error)
        view.unknown = str(error)
        return view
    view.restored_by = restored_by(access.host.state, cluster, status)
    return view


def returned_members(access: Access, cluster: str, view: View) -> Iterator[str]:
    """Name the members that a restore has left out and that run again, even if the inventory lacks them."""
    etcd = access.etcd(cluster)
    if not (etcd and view.restored_by and view.members):
        return
    left_out = latest_plan(access.host.state).get("left_out", [])
    former = {url: each["name"] for each in left_out if each["cluster"] == cluster for url in each["peer_urls"]}
    for entry in items(access.host.components[cluster].flags, "initial-cluster"):
        name, _, url = entry.partition("=")
        former.setdefault(url, name)
    present = {address for each in view.members for address in each["addresses"]}
    absent = [url for url in former if endpoint(url).host not in present]
    running = [url for url, runs in zip(absent, http.in_parallel(partial(_runs_etcd, etcd), absent)) if runs]
    if running:
        named = ", ".join(f"{former[url]} ({url})" for url in running)
        yield (
            f"{cluster} is split into two clusters: {named} had no part"
            f" in the restore {view.restored_by}, and runs again with other data. {SPLIT_ADVICE}."
        )


def _runs_etcd(etcd: Etcd, peer_url: str) -> bool:
    """Say whether a former member runs at this URL.

    The address may have been reused, so the server must also accept our peer certificate.
    """
    if not http.listening(endpoint(peer_url)):
        return False
    try:
        return bool(Etcd([], etcd.context, [endpoint(peer_url)], etcd.peer_context).members())
    except Day2Error as error:
        log.debug("%s listens, but does not answer as one of our members: %s", peer_url, error)
        return False


def hash_mismatches(access: Access, cluster: str, view: View) -> Iterator[str]:
    """Name the members whose data differs from their peers'.

    Hashing reads the whole database, so only the leader's host asks for it.
    """
    etcd = access.etcd(cluster)
    if not etcd or not view.member or view.leader != view.member:
        return
    try:
        differing, uncompared = etcd.compare()
        for label in uncompared:
            yield f"The data of the {cluster} member {label} cannot be compared with its peers'. Run again."
        for label in differing:
            yield (
                f"The data of the {cluster} member {label} differs from its peers'. Run day2.kubeadm.replace_member for"
                " its host."
            )
    except Day2Error as error:
        yield f"The hashes of {cluster}'s members cannot be compared ({error}). Run again."


def _described(member: Member, can_ask: bool) -> Json:
    error = member.error
    is_sure = can_ask or getattr(error, "certain", False) or getattr(error, "silent", False)
    return {
        "name": member.label,
        "addresses": [endpoint(url).host for url in member.peer_urls],
        "learner": member.learner,
        # Why the member is down. The key's name is fixed, since report.json has it.
        "trouble": str(error) if error and is_sure else "",
    }
