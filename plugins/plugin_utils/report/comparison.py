"""Findings that take several hosts' words: what should agree and does not, and whom the inventory lacks."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Callable, Collection, Iterator, Mapping, Sequence

from ...module_utils.config.components import STATIC_PODS
from ...module_utils.config.findings import DRIFT, UNHEALTHY, Finding
from ...module_utils.features.diagnosis.members import SPLIT_ADVICE
from ...module_utils.records import Json
from .folding import grouped
from .words import some

SHAPE = {"files": {"*": str}, "flags": {"*": {"*": [str]}}, "down": [str], "nodes?": [str]}
_FLAGS_NAMED = 5


@dataclass(frozen=True)
class Standing:
    """What one host has said. Only the files count of one that the inventory does not trust."""

    trusted: bool
    node_name: str = ""
    files: Mapping[str, str] = field(default_factory=dict)
    flags: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    down: Sequence[str] = ()
    nodes: Sequence[str] = ()
    etcd: Mapping[str, Json] = field(default_factory=dict)


@dataclass(frozen=True)
class Inventory:
    control_plane: Sequence[str]
    # Those that should run a member, and a kubelet.
    members: Sequence[str]
    nodes: Sequence[str]
    # The names and addresses of some hosts. They are slow to get.
    names_of: Callable[[Collection[str]], Mapping[str, Sequence[str]]]


def compare(hosts: Mapping[str, Standing], inventory: Inventory) -> list[Finding]:
    trusted = {name: each for name, each in hosts.items() if each.trusted}
    return [
        *_members(trusted, inventory),
        *_absent(trusted, inventory),
        *_files(hosts),
        *_flags(trusted),
        *_strange_nodes(hosts, trusted, inventory),
    ]


def _files(hosts: Mapping[str, Standing]) -> Iterator[Finding]:
    for path in dict.fromkeys(path for each in hosts.values() if each.trusted for path in each.files):
        sides = _sides({name: each.files[path] for name, each in hosts.items() if path in each.files}, hosts)
        if len(sides) > 1:
            advice = "Copy the right one to the others, then run day2.kubeadm.renew"
            yield _finding(DRIFT, _odd(sides, hosts), f"{path} differs between hosts: {_against(sides)}. {advice}.")


def _flags(hosts: Mapping[str, Standing]) -> Iterator[Finding]:
    for component in dict.fromkeys(name for each in hosts.values() for name in each.flags):
        has = {name: each.flags[component] for name, each in hosts.items() if component in each.flags}
        said, odd = [], []
        for flag in sorted({flag for flags in has.values() for flag in flags}):
            forms = [{name: flags.get(flag, [" unset"])[index] for name, flags in has.items()} for index in (0, -1)]
            sides = min((_sides({k: v.partition(" ")[0] for k, v in each.items()}, hosts) for each in forms), key=len)
            if len(sides) > 1:
                values = {side[0]: forms[0][side[0]].partition(" ")[2] for side in sides}
                said.append(f"{flag} ({_against(sides, values)})")
                odd += _odd(sides, hosts)
        if said:
            advice = "Put what is right in the inventory, and run day2.kubeadm.reconcile"
            yield _finding(DRIFT, odd, f"{component} differs between hosts in {some(said, _FLAGS_NAMED)}. {advice}.")


def _absent(hosts: Mapping[str, Standing], inventory: Inventory) -> Iterator[Finding]:
    heard = [name for name in inventory.control_plane if name in hosts]
    for component in STATIC_PODS[1:]:
        lacking = [name for name in heard if component not in hosts[name].flags and component not in hosts[name].down]
        if lacking and len(lacking) < len(heard):
            advice = "Restore its manifest, or take the host out of kube_control_plane"
            yield _finding(UNHEALTHY, lacking, f"{component} has no usable manifest here, unlike elsewhere. {advice}.")


def _members(hosts: Mapping[str, Standing], inventory: Inventory) -> Iterator[Finding]:
    for cluster in dict.fromkeys(name for each in hosts.values() for name in each.etcd):
        views = {name: each.etcd[cluster] for name, each in hosts.items() if cluster in each.etcd}
        sides = _sides({name: view["cluster_id"] for name, view in views.items() if view["cluster_id"]}, hosts)
        if len(sides) > 1:
            yield _split(cluster, sides, views, hosts)
        listed = [(name, member) for name, view in views.items() for member in view["members"]]
        host_of = _hosts_of([member for _, member in listed], views, inventory)
        strangers = list(dict.fromkeys(member["name"] for _, member in listed if member["name"] not in host_of))
        # A host may be known by another name, so only the count proves that one is missing.
        if len(strangers) > len(set(inventory.members) - set(host_of.values())):
            advice = "Add each to the group etcd, or remove it with `etcdctl member remove`"
            said = f"{cluster} has members that the inventory lacks: {some(strangers)}. {advice}."
            yield _finding(DRIFT, [listed[0][0]], said)
        troubled = {member["name"]: (name, member) for name, member in reversed(listed) if member["trouble"]}
        for witness, member in troubled.values():
            host = host_of.get(member["name"], witness)
            if member["name"] not in host_of or host not in hosts or cluster not in hosts[host].down:
                yield _finding(
                    UNHEALTHY,
                    [host],
                    f"The {cluster} member {member['name']} is lost to {witness}: {member['trouble']}. Bring it back,"
                    " if need be with day2.kubeadm.replace_member. If it is gone for good, remove it with `etcdctl"
                    " member remove`.",
                )


def _split(
    cluster: str, sides: Sequence[list[str]], views: Mapping[str, Json], hosts: Mapping[str, Standing]
) -> Finding:
    """The side with the latest restore has the wanted data, even if it is the smaller one."""
    restores = [max(str(views[name].get("restored_by", "")) for name in side) for side in sides]
    said = f"{cluster} is not one cluster, but split: {_against(sides)}."
    if not max(restores) or restores.count(max(restores)) > 1:
        advice = "A member that lost its data may have founded its own. Run day2.kubeadm.replace_member for its host"
        return _finding(UNHEALTHY, _odd(sides, hosts), f"{said} {advice} at once.")
    restored = sides[restores.index(max(restores))]
    others = [name for side in sides if side is not restored for name in side]
    evidence = (
        f"The restore {max(restores)} has made the cluster on {some(restored)}; other data runs on {some(others)}"
    )
    return _finding(UNHEALTHY, others, f"{said} {evidence}. {SPLIT_ADVICE}.")


def _hosts_of(members: Sequence[Json], views: Mapping[str, Json], inventory: Inventory) -> dict[str, str]:
    found = {view["member"]: name for name, view in views.items() if view["member"]}
    for member in (member for member in members if member["name"] not in found):
        known = {member["name"].lower(), *member["addresses"]}
        names = inventory.names_of(inventory.members)
        for host in (host for host in names if known & set(names[host]) and host not in found.values()):
            found.setdefault(member["name"], host)
    return found


def _strange_nodes(
    hosts: Mapping[str, Standing], trusted: Mapping[str, Standing], inventory: Inventory
) -> Iterator[Finding]:
    witness = next((name for name, each in trusted.items() if each.nodes), None)
    nodes = {node for each in trusted.values() for node in each.nodes}
    strangers = nodes - {each.node_name for each in hosts.values()}
    unheard = [name for name in inventory.nodes if name not in hosts] if strangers else []
    names = inventory.names_of(unheard) if unheard else {}
    unmatched = [host for host in unheard if not strangers & set(names[host])]
    strangers -= {name for each in names.values() for name in each}
    if witness and len(strangers) > len(unmatched):
        advice = "Nothing is checked or renewed there. Add each to the inventory, or delete its Node"
        said = f"The cluster has nodes that the inventory lacks: {some(sorted(strangers))}. {advice}."
        yield _finding(DRIFT, [witness], said)


def _sides(values: Mapping[str, str], hosts: Mapping[str, Standing]) -> list[list[str]]:
    """The hosts that agree, those with the most trusted ones first."""
    return sorted(grouped(values, values.__getitem__), key=lambda side: -_weight(side, hosts))


def _odd(sides: Sequence[Sequence[str]], hosts: Mapping[str, Standing]) -> list[str]:
    """All but the majority, if there is one."""
    is_tie = _weight(sides[0], hosts) == _weight(sides[1], hosts)
    return [name for side in sides[0 if is_tie else 1 :] for name in side]


def _weight(side: Sequence[str], hosts: Mapping[str, Standing]) -> int:
    return sum(hosts[name].trusted for name in side)


def _against(sides: Sequence[Sequence[str]], values: Mapping[str, str] | None = None) -> str:
    said = (" on ".join(filter(None, ((values or {}).get(side[0]), some(side)))) for side in sides[:5])
    return " against ".join(said)


def _finding(kind: str, hosts: Sequence[str], message: str) -> Finding:
    return {"kind": kind, "hosts": list(dict.fromkeys(hosts)), "message": message}
