"""Decide whether the inventory's hosts are the archive's cluster, and which members the inventory lacks."""

from __future__ import annotations

from typing import Iterable, Mapping

from ...module_utils.config.components import ETCD
from ...module_utils.config.urls import Endpoint, endpoint
from ...module_utils.errors import Day2Error
from ...module_utils.pki.keys import pins_in
from ...module_utils.records import Json
from ..report.words import some

# What each host has reported about its etcd members, its keys and the progress of a restore, by host name.
Reports = Mapping[str, Json]


def members_of(reports: Reports, cluster: str) -> list[Json]:
    return [report["members"][cluster] for report in reports.values() if cluster in report["members"]]


def require_archives_cluster(index: Json, reports: Reports) -> None:
    """Raise unless every host belongs to the archive's cluster. A CA is no evidence, since clusters may share one."""
    confirmed = _confirmed_hosts(index, reports)
    if not confirmed:
        uids = sorted({uid for report in reports.values() for uid in report["uids"] if uid})
        raise Day2Error(
            f"it is another cluster's archive. It has the cluster {index['cluster'] or 'of no known id'}, and these"
            f" hosts know {' and '.join(uids) or 'none'} and do not accept its service-account key. If they"
            " have been reinstalled, first put the archive's keys and certificates on them"
        )
    others = [
        f"{host} (it serves the cluster {report['live_uid']})" if _serves_another(index, report) else host
        for host, report in reports.items()
        if host not in confirmed or _is_in_other_cluster(index, report, reports)
    ]
    if others:
        raise Day2Error(
            f"nothing shows that {some(others)} belongs to the archive's cluster ({index['cluster'] or 'no uid'})."
            " Take another cluster's hosts out of the inventory. On a reinstalled host, first put back the archive's"
            " keys, certificates and etcd settings"
        )


def require_whole_cluster(reports: Reports) -> None:
    """Raise if an etcd member or an API server runs outside the inventory, where it would keep serving old data."""
    if not members_of(reports, ETCD):
        raise Day2Error("no host has a manifest or unit of etcd. Put those back from the archive")
    members = [each for report in reports.values() for each in report["members"].values()]
    own = _peer_endpoints(members)
    if len(own) < sum(len(_peer_endpoints([each])) for each in members):
        raise Day2Error("two hosts have the same peer URL for etcd. List each host once, and only one cluster's")
    unlisted = sorted({url for each in members for url in each["running_peers"] if endpoint(url) not in own})
    if unlisted:
        raise Day2Error(f"etcd runs at {', '.join(unlisted)}, which the inventory lacks. Add that host, or stop it")
    servers = [report["api_servers"] for report in reports.values() if "api_servers" in report]
    if any(len(others) >= len(servers) for others in servers):
        raise Day2Error(
            f"more API servers run than the inventory has, among {', '.join(max(servers, key=len))}. Add that host, or"
            " stop it"
        )


def left_out(index: Json, reports: Reports, cluster: str) -> list[Json]:
    """List the members that may have the old data, and that the inventory lacks.

    etcd's member list is enough if it comes from a member that has its data. Otherwise the archive's list and the
    hosts' configured peers count too.
    """
    members, snapshot = members_of(reports, cluster), index["etcd"][cluster]
    known = [peer for each in members for peer in each.get("listed", [])]
    is_current = any(each.get("listed") and each["revision"] >= snapshot["revision"] for each in members)
    if not is_current or any(report.get("serves") is False for report in reports.values()):
        known += [*snapshot.get("members", []), *(peer for each in members for peer in each.get("configured", []))]
    seen, found = _peer_endpoints(members), []
    for peer in known:
        if peer["peer_urls"] and not _peer_endpoints([peer]) & seen:
            seen |= _peer_endpoints([peer])
            found.append({"name": peer["name"] or peer["peer_urls"][0], "peer_urls": peer["peer_urls"]})
    return found


def _confirmed_hosts(index: Json, reports: Reports) -> set[str]:
    """Return the hosts that know the archive's uid or signing key, and all that share a cluster with those."""
    signer = pins_in(index["keys"].get("signer", "").encode())
    found = {
        host
        for host, report in reports.items()
        if (index["cluster"] and index["cluster"] in report["uids"] and not _serves_another(index, report))
        or signer & set(report.get("token_keys", []))
    }
    while True:
        more = {
            host for host in reports if any(_in_same_cluster(index, reports[each], reports[host]) for each in found)
        }
        if more <= found:
            return found
        found |= more


def _in_same_cluster(index: Json, confirmed: Json, other: Json) -> bool:
    """Return whether `other` is in the same cluster as a confirmed host.

    API servers of one cluster share their token keys. A host with only etcd has none, and is recognized by its address.
    """
    if "token_keys" in other:
        return bool(set(other["token_keys"]) & set(confirmed.get("token_keys", [])))
    if other.get("live_uid") and other["live_uid"] not in (index["cluster"], confirmed.get("live_uid")):
        return False
    own, theirs = other["members"].values(), confirmed["members"].values()
    clients = {endpoint(url) for each in own for url in each.get("client_urls", [])}
    return bool(
        clients & set(map(endpoint, confirmed.get("etcd_servers", [])))
        or _peer_endpoints(own) & (_known_peers(theirs) | _archived_peers(index))
        or _peer_endpoints(theirs) & _known_peers(own)
    )


def _serves_another(index: Json, report: Json) -> bool:
    return report.get("live_uid", "") not in ("", index["cluster"])


def _is_in_other_cluster(index: Json, report: Json, reports: Reports) -> bool:
    """Return whether a host's member belongs to another live cluster.

    A member that serves another uid counts as reinstalled, and so as ours, if the archive lists it or if its cluster
    has all of the inventory's members.
    """
    member = report["members"].get(ETCD)
    if not member or not _serves_another(index, report) or _peer_endpoints([member]) & _archived_peers(index):
        return False
    return not _peer_endpoints(members_of(reports, ETCD)) <= _peer_endpoints(member.get("listed", []))


def _archived_peers(index: Json) -> set[Endpoint]:
    return _peer_endpoints(peer for each in index["etcd"].values() for peer in each.get("members", []))


def _known_peers(members: Iterable[Json]) -> set[Endpoint]:
    return _peer_endpoints(peer for each in members for peer in each.get("listed") or each.get("configured", []))


def _peer_endpoints(members: Iterable[Json]) -> set[Endpoint]:
    return {endpoint(url) for each in members for url in each["peer_urls"]}
