"""Whether to restore, and how, from an archive's index and where all hosts stand. A pure decision."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Iterator, Mapping

from ...module_utils.config.components import ETCD
from ...module_utils.config.urls import endpoint
from ...module_utils.errors import Day2Error
from ...module_utils.features.restore.options import DONE, MARKED, SWAPPING, Order, has_reached
from ...module_utils.pki.certificates import certificates_in
from ...module_utils.pki.keys import pins_in
from ...module_utils.records import Json, record

Looks = Mapping[str, Json]
# Clients may have seen revisions that no member remembers. A busy cluster makes this many in a second.
_BUSY, _MARGIN = 2000, 10**9


@dataclass(frozen=True)
class Request:
    index: Json
    digest: str
    run: str
    now: datetime
    confirmed: bool = False
    forced: bool = False
    is_drill: bool = False

    @property
    def age(self) -> float:
        return (self.now - datetime.strptime(self.index["created"], "%Y-%m-%dT%H:%M:%S%z")).total_seconds()


def order_for(request: Request, looks: Looks) -> Order | None:
    """None if this restore has been done already."""
    _require_our_archive(request.index, looks)
    _require_whole_cluster(looks)
    is_afresh = request.forced or request.is_drill
    ours = [look["progress"] for look in looks.values() if not is_afresh and _is_for(request, look["progress"])]
    if len(ours) == len(looks) and all(has_reached(each, DONE) for each in ours) and _still_stands(looks):
        return None
    latest = max((each["order"]["id"] for each in ours if has_reached(each, MARKED)), default=None)
    steps = [each for each in ours if each["order"]["id"] == latest]
    resumes = len(steps) == len(looks) and not all(has_reached(each, DONE) for each in steps)
    is_committed = resumes and any(has_reached(each, SWAPPING) for each in steps)
    if may_serve(looks) and not (request.confirmed or request.is_drill or is_committed):
        raise Day2Error(
            "etcd has a quorum, and all that was written after the backup would be lost. See what that is with --check,"
            " then set day2_restore_confirm to true"
        )
    return record(Order, steps[0]["order"]) if resumes else _new_order(request, looks)


def may_serve(looks: Looks) -> bool:
    """A member that we cannot ask is not down."""
    is_empty = [look["serves"] is False for look in looks.values() if "serves" in look]
    return any(each["may_work"] for each in _members(looks, ETCD)) and not (is_empty and all(is_empty))


def cas_to_publish(index: Json, looks: Looks) -> Iterator[Json]:
    """The restored cluster has the CAs of that time in its ConfigMaps. These are moves as rotate_ca makes them."""
    present: Json = next((look["cas"] for look in looks.values() if "cas" in look), {})
    for family, pem in index["keys"].get("cas", {}).items():
        then, now = certificates_in(pem), certificates_in(present.get(family))
        for old in then if now and then != now else ():
            target = {"old": old.pem.decode(), "new": now[0].pem.decode(), "signer": "new", "only": old not in now}
            yield {"family": family, "target": target}


def _is_for(request: Request, progress: Json) -> bool:
    return progress.get("order", {}).get("archive") == request.digest


def _members(looks: Looks, cluster: str) -> list[Json]:
    return [look["members"][cluster] for look in looks.values() if cluster in look["members"]]


def _still_stands(looks: Looks) -> bool:
    """The cluster that the restore has made, with its data."""
    made = {look["progress"].get("cluster_id") for look in looks.values()} - {"", None}
    return any(each["may_work"] and (not made or each["cluster_id"] in made) for each in _members(looks, ETCD))


def _new_order(request: Request, looks: Looks) -> Order:
    clusters = {}
    for name, snapshot in request.index["etcd"].items():
        members = _members(looks, name)
        seen = [
            *(each["revision"] for each in members),
            *(look["progress"].get("revision", 0) for look in looks.values()),
        ]
        if members:
            clusters[name] = {
                "members": ",".join(f"{each['name']}={url}" for each in members for url in each["peer_urls"]),
                "bump": max(max(seen) - snapshot["revision"], int(request.age) * _BUSY, 0) + _MARGIN,
                "revision": snapshot["revision"],
                "size": snapshot["size"],
            }
    return Order(request.run, request.digest, clusters)


def _require_our_archive(index: Json, looks: Looks) -> None:
    """A CA proves nothing: clusters may share one."""
    uids = {uid for look in looks.values() for uid in look["uids"] if uid}
    accepted = {pin for look in looks.values() for pin in look.get("token_keys", [])}
    if index["cluster"] not in uids and not pins_in(index["keys"].get("signer", "").encode()) & accepted:
        raise Day2Error(
            f"it is another cluster's archive. It has the cluster {index['cluster'] or 'of no known id'}, and these"
            f" hosts know {' and '.join(sorted(uids)) or 'none'} and do not accept its service-account key. If they"
            " have been reinstalled, first put the archive's keys and certificates on them"
        )


def _require_whole_cluster(looks: Looks) -> None:
    """What is left running would go on with the old data."""
    if not _members(looks, ETCD):
        raise Day2Error("no host has a manifest or unit of etcd. Put those back from the archive")
    members = [each for look in looks.values() for each in look["members"].values()]
    own = {endpoint(url) for each in members for url in each["peer_urls"]}
    strangers = sorted({url for each in members for url in each["running_peers"] if endpoint(url) not in own})
    if strangers:
        raise Day2Error(f"etcd runs at {', '.join(strangers)}, which the inventory lacks. Add that host, or stop it")
    servers = [look["api_servers"] for look in looks.values() if "api_servers" in look]
    if any(len(others) >= len(servers) for others in servers):
        raise Day2Error(
            f"more API servers run than the inventory has, among {', '.join(max(servers, key=len))}. Add that host, or"
            " stop it"
        )
