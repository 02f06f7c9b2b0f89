"""Decide whether the inventory's hosts are the archive's cluster, and which members the inventory lacks."""

from __future__ import annotations

from typing import Iterable, Mapping

from ...module_utils.config.components import ETCD
from ...module_utils.config.urls import Endpoint, endpoint
from ...module_utils.errors import Day2Error
from ...module_utils.pki.keys import pins_in
from ...module_utils.records import Json
from ..report.words import some

Looks = Mapping[str, Json]


def members_of(looks: Looks, cluster: str) -> list[Json]:
    return [look["members"][cluster] for look in looks.values() if cluster in look["members"]]


def require_archives_cluster(index: Json, looks: Looks) -> None:
    """Each host must prove that it belongs. A CA proves nothing, since clusters may share one."""
    proved = _proved_hosts(index, looks)
    if not proved:
        uids = sorted({uid for look in looks.values() for uid in look["uids"] if uid})
        raise Day2Error(
            f"it is another cluster's archive. It has the cluster {index['cluster'] or 'of no known id'}, and these"
            f" hosts know {' and '.join(uids) or 'none'} and do not accept its service-account key. If they"
            " have been reinstalled, first put the archive's keys and certificates on them"
        )
    others = [
        f"{host} (it serves the cluster {look['live_uid']})" if _serves_another(index, look) else host
        for host, look in looks.items()
        if host not in proved or _is_apart(index, look, looks)
    ]
    if others:
        raise Day2Error(
            f"nothing shows that {some(others)} belongs to the archive's cluster ({index['cluster'] or 'no uid'})."
            " Take another cluster's hosts out of the inventory. On a reinstalled host, first put back the archive's"
            " keys, certificates and etcd settings"
        )


def require_whole_cluster(looks: Looks) -> None:
    """What is left running would go on with the old data."""
    if not members_of(looks, ETCD):
        raise Day2Error("no host has a manifest or unit of etcd. Put those back from the archive")
    members = [each for look in looks.values() for each in look["members"].values()]
    own = _peer_endpoints(members)
    if len(own) < sum(len(_peer_endpoints([each])) for each in members):
        raise Day2Error("two hosts have the same peer URL for etcd. List each host once, and only one cluster's")
    strangers = sorted({url for each in members for url in each["running_peers"] if endpoint(url) not in own})
    if strangers:
        raise Day2Error(f"etcd runs at {', '.join(strangers)}, which the inventory lacks. Add that host, or stop it")
    servers = [look["api_servers"] for look in looks.values() if "api_servers" in look]
    if any(len(others) >= len(servers) for others in servers):
        raise Day2Error(
            f"more API servers run than the inventory has, among {', '.join(max(servers, key=len))}. Add that host, or"
            " stop it"
        )


def left_out(index: Json, looks: Looks, cluster: str) -> list[Json]:
    """List the members that may have the old data, and that the inventory lacks.

    etcd's own list settles that, if it comes from a member that has its data. Otherwise every other list counts too.
    """
    members, snapshot = members_of(looks, cluster), index["etcd"][cluster]
    known = [peer for each in members for peer in each.get("listed", [])]
    is_current = any(each.get("listed") and each["revision"] >= snapshot["revision"] for each in members)
    if not is_current or any(look.get("serves") is False for look in looks.values()):
        known += [*snapshot.get("members", []), *(peer for each in members for peer in each.get("configured", []))]
    seen, found = _peer_endpoints(members), []
    for peer in known:
        if peer["peer_urls"] and not _peer_endpoints([peer]) & seen:
            seen |= _peer_endpoints([peer])
            found.append({"name": peer["name"] or peer["peer_urls"][0], "peer_urls": peer["peer_urls"]})
    return found


def _proved_hosts(index: Json, looks: Looks) -> set[str]:
    """Start from the hosts that know the archive's uid or signing key, and add those that they vouch for."""
    signer = pins_in(index["keys"].get("signer", "").encode())
    found = {
        host
        for host, look in looks.items()
        if (index["cluster"] and index["cluster"] in look["uids"] and not _serves_another(index, look))
        or signer & set(look.get("token_keys", []))
    }
    while True:
        more = {host for host in looks if any(_vouches(index, looks[each], looks[host]) for each in found)}
        if more <= found:
            return found
        found |= more


def _vouches(index: Json, proved: Json, other: Json) -> bool:
    """API servers of one cluster share their token keys. A host with only etcd has none, and is known by address."""
    if "token_keys" in other:
        return bool(set(other["token_keys"]) & set(proved.get("token_keys", [])))
    if other.get("live_uid") and other["live_uid"] not in (index["cluster"], proved.get("live_uid")):
        return False
    own, theirs = other["members"].values(), proved["members"].values()
    clients = {endpoint(url) for each in own for url in each.get("client_urls", [])}
    return bool(
        clients & set(map(endpoint, proved.get("etcd_servers", [])))
        or _peer_endpoints(own) & (_known_peers(theirs) | _archived_peers(index))
        or _peer_endpoints(theirs) & _known_peers(own)
    )


def _serves_another(index: Json, look: Json) -> bool:
    return look.get("live_uid", "") not in ("", index["cluster"])


def _is_apart(index: Json, look: Json, looks: Looks) -> bool:
    """A member that serves another uid is reinstalled if the archive lists it, or if its cluster is the only one."""
    member = look["members"].get(ETCD)
    if not member or not _serves_another(index, look) or _peer_endpoints([member]) & _archived_peers(index):
        return False
    return not _peer_endpoints(members_of(looks, ETCD)) <= _peer_endpoints(member.get("listed", []))


def _archived_peers(index: Json) -> set[Endpoint]:
    return _peer_endpoints(peer for each in index["etcd"].values() for peer in each.get("members", []))


def _known_peers(members: Iterable[Json]) -> set[Endpoint]:
    return _peer_endpoints(peer for each in members for peer in each.get("listed") or each.get("configured", []))


def _peer_endpoints(members: Iterable[Json]) -> set[Endpoint]:
    return {endpoint(url) for each in members for url in each["peer_urls"]}
