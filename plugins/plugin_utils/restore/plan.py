"""Whether to restore, and how, from an archive's index and where all hosts stand. A pure decision."""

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
from .membership import Looks, members_of

# Clients may have seen revisions that no member remembers. A busy cluster makes this many in a second.
_BUSY = 2000
BEFORE_RETURN = (
    "Members that are left out keep the old data, and would serve it as a second cluster. Before such a host is"
    " switched on, cut it off from the API's balancers and clients. Then stop its kubelet, etcd and API server, put it"
    " back in the inventory, and run day2.kubeadm.replace_member for it"
)


@dataclass(frozen=True)
class Request:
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
        return (self.now - datetime.strptime(self.index["created"], "%Y-%m-%dT%H:%M:%S%z")).total_seconds()


@dataclass(frozen=True)
class EarlierRestore:
    """The latest restore of this archive that has begun. Notes say how far it got, and etcd what has become of it."""

    order: RestorePlan
    looks: Looks

    @property
    def notes(self) -> dict[str, Json]:
        """By host, of those that know of it."""
        notes = {host: look["progress"] for host, look in self.looks.items()}
        return {host: note for host, note in notes.items() if note.get("order", {}).get("id") == self.order.id}

    @property
    def time(self) -> str:
        """When the data was swapped. A note without that has the time at which the run began, in its id."""
        began = re.sub(r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z.*", r"\1-\2-\3T\4:\5:\6Z", self.order.id)
        return str(max(note.get("swapped_at", began) for note in self.notes.values()))

    @property
    def is_serving(self) -> bool:
        """Whether the restored data has a quorum, and clients have had an API server on it."""
        if not self._all_reached(SWAPPED) or any(map(self._has_another_restore_open, self.looks.values())):
            return False
        has_served = self._any_reached(STARTED) or any(look.get("api_is_ready") for look in self.looks.values())
        members = members_of(self.looks, ETCD)
        return has_served and any(each["may_work"] and self._runs_restored(ETCD, each) for each in members)

    @property
    def is_done(self) -> bool:
        return self._all_reached(DONE)

    @property
    def has_swapped(self) -> bool:
        return self._any_reached(SWAPPING)

    @property
    def hosts_with_other_data(self) -> list[str]:
        """Those that have had their swap, or no part in it, and have no data or run another cluster's."""
        return [
            host
            for host, look in self.looks.items()
            if host not in self.notes or has_reached(self.notes[host], SWAPPED)
            if any(self._has_other_data(name, each) for name, each in look["members"].items())
        ]

    def can_resume(self, fresh: RestorePlan) -> bool:
        """Only before it has served, on the same members, and with none of the swapped data lost since."""
        is_alike = all(
            sorted(cluster["members"].split(",")) == sorted(fresh.clusters.get(name, {}).get("members", "").split(","))
            for name, cluster in self.order.clusters.items()
        )
        is_intact = len(self.notes) == len(self.looks) and not self.hosts_with_other_data
        return is_alike and is_intact and not self._any_reached(STARTED)

    def _runs_restored(self, cluster: str, member: Json) -> bool:
        """Judge by the cluster id that a host has noted, or before that by the revision."""
        noted = {note.get("cluster_id") for note in self.notes.values()} - {"", None}
        if noted and cluster == ETCD:
            return member["cluster_id"] in noted
        return bool(member["cluster_id"]) and is_restored(self.order.clusters.get(cluster, {}), member["revision"])

    def _has_other_data(self, cluster: str, member: Json) -> bool:
        if cluster != ETCD and cluster not in self.order.clusters:
            return False
        return not member.get("has_data", True) or bool(
            member["cluster_id"] and not self._runs_restored(cluster, member)
        )

    def _has_another_restore_open(self, look: Json) -> bool:
        note = look["progress"]
        return has_reached(note, MARKED) and not has_reached(note, STARTED) and note["order"]["id"] != self.order.id

    def _all_reached(self, phase: str) -> bool:
        return all(has_reached(note, phase) for note in self.notes.values())

    def _any_reached(self, phase: str) -> bool:
        return any(has_reached(note, phase) for note in self.notes.values())


def earlier_restore(request: Request, looks: Looks) -> EarlierRestore | None:
    notes = [look["progress"] for look in looks.values() if has_reached(look["progress"], MARKED)]
    orders = [note["order"] for note in notes if note["order"]["archive"] == request.digest]
    if request.forced or not orders:
        return None
    return EarlierRestore(record(RestorePlan, max(orders, key=lambda each: each["id"])), looks)


def order_for(request: Request, looks: Looks) -> RestorePlan | None:
    """None if this restore has been done already."""
    membership.require_archives_cluster(request.index, looks)
    membership.require_whole_cluster(looks)
    earlier = None if request.is_drill else earlier_restore(request, looks)
    if earlier and earlier.is_serving:
        _require_same_data(earlier)
        return None if earlier.is_done else replace(earlier.order, only_checks=True)
    versions.require_no_downgrade(request.index, looks)
    order = _new_order(request, looks)
    if earlier and earlier.can_resume(order):
        if not earlier.has_swapped:
            _require_confirmation(request, looks)
        return earlier.order
    if not request.is_drill:
        _require_named(request, order)
        _require_confirmation(request, looks)
    return order


def may_serve(looks: Looks) -> bool:
    """A member that we cannot ask is not down."""
    is_empty = [look["serves"] is False for look in looks.values() if "serves" in look]
    return any(each["may_work"] for each in members_of(looks, ETCD)) and not (is_empty and all(is_empty))


def left_out_names(order: RestorePlan) -> list[str]:
    return list(dict.fromkeys(each["name"] for each in order.left_out))


def left_out_text(order: RestorePlan) -> str:
    return ", ".join(f"{each['name']} ({each['peer_urls'][0]})" for each in order.left_out)


def cas_to_publish(index: Json, looks: Looks) -> Iterator[Json]:
    """The restored cluster has the CAs of that time in its ConfigMaps. These are moves as rotate_ca makes them."""
    present: Json = next((look["cas"] for look in looks.values() if "cas" in look), {})
    for family, pem in index["keys"].get("cas", {}).items():
        then, now = certificates_in(pem), certificates_in(present.get(family))
        for old in then if now and then != now else ():
            target = {"old": old.pem.decode(), "new": now[0].pem.decode(), "signer": "new", "only": old not in now}
            yield {"family": family, "target": target}


def _require_same_data(earlier: EarlierRestore) -> None:
    hosts = ", ".join(earlier.hosts_with_other_data)
    if hosts:
        raise Day2Error(
            f"it was restored at {earlier.time}, and that cluster serves, but {hosts}"
            " has other data or none. To keep what was written since, run day2.kubeadm.replace_member for each such"
            " host. To restore all members again, set day2_force_restore"
        )


def _require_confirmation(request: Request, looks: Looks) -> None:
    if may_serve(looks) and not request.confirmed:
        raise Day2Error(
            "etcd has a quorum, and all that was written after the backup would be lost. See what that is with --check,"
            " then set day2_restore_confirm to true"
        )


def _require_named(request: Request, order: RestorePlan) -> None:
    """That a member does not answer is no proof that it is gone."""
    names = left_out_names(order)
    if not set(names) <= set(request.leave_out):
        raise Day2Error(
            f"etcd has members that the inventory lacks: {left_out_text(order)}. Add their hosts, or set"
            f" day2_restore_leave_out={','.join(names)} to restore without them. {BEFORE_RETURN}"
        )


def _new_order(request: Request, looks: Looks) -> RestorePlan:
    clusters, left_out = {}, []
    for name, snapshot in request.index["etcd"].items():
        members = members_of(looks, name)
        seen = [
            *(each["revision"] for each in members),
            *(look["progress"].get("revision", 0) for look in looks.values()),
        ]
        if members:
            clusters[name] = {
                "members": ",".join(f"{each['name']}={url}" for each in members for url in each["peer_urls"]),
                "bump": max(max(seen) - snapshot["revision"], int(request.age) * _BUSY, 0) + BUMP_MARGIN,
                "revision": snapshot["revision"],
                "size": snapshot["size"],
            }
            left_out += [{**each, "cluster": name} for each in membership.left_out(request.index, looks, name)]
    return RestorePlan(request.run, request.digest, clusters, left_out)
