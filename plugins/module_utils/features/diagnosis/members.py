"""etcd as one host sees it: its members, its leader, its alarms and its size."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field
from typing import Iterator

from ...clients.etcd import Member
from ...config.args import last
from ...config.etcd_file import quota_of
from ...config.urls import endpoint
from ...engine import health
from ...engine.access import Access
from ...errors import Day2Error
from ...records import Json

_NEARLY_FULL = 0.8
_ALARMS = {
    "NOSPACE": "so etcd refuses all writes. Run day2.kubeadm.defrag",
    "CORRUPT": "since its data differs from its peers'. Run day2.kubeadm.replace_member for its host",
}


@dataclass
class View:
    """Of one cluster. What is not known is empty."""

    members: list[Json] = field(default_factory=list)
    # The rest is about this host's own member.
    member: str = ""
    cluster_id: str = ""
    leader: str = ""
    alarms: list[str] = field(default_factory=list)
    db_size_bytes: int | None = None
    quota_bytes: int | None = None

    def troubles(self, cluster: str) -> Iterator[str]:
        label = f"The {cluster} member {self.member}"
        for alarm in self.alarms:
            yield f"{label} has raised the alarm {alarm}, {_ALARMS.get(alarm, 'which needs a look at its log')}."
        if self.cluster_id and self.members and not self.leader:
            yield f"{label} has no leader, so it serves nothing. Bring a majority back, or run day2.kubeadm.restore."
        size, quota = self.db_size_bytes or 0, self.quota_bytes
        if quota and size > _NEARLY_FULL * quota:
            yield (
                f"{label} has {size >> 20} MiB of data, {size / quota:.0%} of its quota, at which it refuses all"
                " writes. Run day2.kubeadm.defrag, or raise quota-backend-bytes."
            )


def view_of(access: Access, cluster: str) -> View:
    etcd, component, view = access.etcd(cluster), access.host.components.get(cluster), View()
    members: list[Member] = []
    with contextlib.suppress(Day2Error):
        members = etcd.survey() if etcd else []
    view.members = [_described(each, can_ask=any(not each.trouble for each in members)) for each in members]
    if not (etcd and component):
        return view
    own = health.own_member(members, component)
    view.member = own.label if own else last(component.flags, "name", "default")
    with contextlib.suppress(Day2Error):
        status = etcd.call(health.client_endpoint(component), "maintenance/status", {})
        header = status.get("header", {})
        view.cluster_id, view.db_size_bytes = str(header.get("cluster_id")), int(status.get("dbSize", 0))
        view.quota_bytes = quota_of(component.flags)
        view.leader = next((each.label for each in members if each.id == status.get("leader")), "")
        # Every member lists all alarms, as in "memberID:123 alarm:NOSPACE". One that names no member is everyone's.
        for words in (dict(word.partition(":")[::2] for word in each.split()) for each in status.get("errors", [])):
            is_anothers = words.get("memberID") in {each.id for each in members} - {header.get("member_id")}
            view.alarms += [words["alarm"]] if "alarm" in words and not is_anothers else []
    return view


def odd_data(access: Access, cluster: str, view: View) -> Iterator[str]:
    """Hashing reads the whole database, so only the leader's host asks for it."""
    etcd = access.etcd(cluster)
    if not etcd or not view.member or view.leader != view.member:
        return
    try:
        odd, uncompared = etcd.compare()
        for label in uncompared:
            yield f"The data of the {cluster} member {label} cannot be compared with its peers'. Run again."
        for label in odd:
            yield (
                f"The data of the {cluster} member {label} differs from its peers'. Run day2.kubeadm.replace_member for"
                " its host."
            )
    except Day2Error as error:
        yield f"The hashes of {cluster}'s members cannot be compared ({error}). Run again."


def _described(member: Member, can_ask: bool) -> Json:
    trouble = member.trouble
    is_sure = can_ask or getattr(trouble, "certain", False) or getattr(trouble, "silent", False)
    return {
        "name": member.label,
        "addresses": [endpoint(url).host for url in member.peer_urls],
        "learner": member.learner,
        "trouble": str(trouble) if trouble and is_sure else "",
    }
