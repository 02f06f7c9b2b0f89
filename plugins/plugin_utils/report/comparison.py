"""Compare the hosts' reports: find what should agree and does not, and what the inventory lacks."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Callable, Collection, Iterator, Mapping, Sequence

from ...module_utils.config.components import STATIC_PODS
from ...module_utils.config.findings import DRIFT, JOIN, UNHEALTHY, Finding, finding
from ...module_utils.features.diagnosis.members import SPLIT_ADVICE
from ...module_utils.records import Json
from .folding import grouped
from .words import some

# What cert_check's `to_compare` must look like for a ComparedHost to be made of it.
SHAPE = {"files": {"*": str}, "flags": {"*": {"*": [str]}}, "down": [str]}
_FLAGS_NAMED = 5


@dataclass(frozen=True)
class ComparedHost:
    """One host's report, as far as it is compared with others.

    `trusted` is true for control-plane and etcd hosts. Of any other host, only the files are compared.
    """

    trusted: bool
    node_name: str = ""
    # Whether it has no joined kubelet, no static pod and no etcd.
    is_blank: bool = False
    files: Mapping[str, str] = field(default_factory=dict)
    flags: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    down: Sequence[str] = ()
    nodes: Sequence[str] = ()
    etcd: Mapping[str, Json] = field(default_factory=dict)


@dataclass(frozen=True)
class Inventory:
    control_plane: Sequence[str]
    # The hosts that should run an etcd member, and the hosts that should run a kubelet.
    members: Sequence[str]
    nodes: Sequence[str]
    # Returns the names and addresses of the given hosts. This is slow, so it is called only when needed.
    names_of: Callable[[Collection[str]], Mapping[str, Sequence[str]]]


def compare(hosts: Mapping[str, ComparedHost], inventory: Inventory) -> list[Finding]:
    """Return the findings that no single host can make alone."""
    trusted = {name: each for name, each in hosts.items() if each.trusted}
    return [
        *_blank_hosts(hosts, inventory),
        *_etcd_findings(trusted, inventory),
        *_missing_manifests(trusted, inventory),
        *_file_drift(hosts),
        *_flag_drift(trusted),
        *_unlisted_nodes(hosts, trusted, inventory),
    ]


def _blank_hosts(hosts: Mapping[str, ComparedHost], inventory: Inventory) -> Iterator[Finding]:
    for name, host in hosts.items():
        if not host.is_blank:
            continue
        how = "day2.kubeadm.join (on Kubespray, its cluster.yml)" if name in inventory.nodes else "etcd's own tools"
        message = (
            "This host is blank: it has no joined kubelet, no static pod and no etcd. Add it to the cluster with"
            f" {how}, or take it out of the inventory. day2.kubeadm.remove removes what is left of a dead namesake."
        )
        yield finding(UNHEALTHY, name, message, JOIN if name in inventory.nodes else "")


def _file_drift(hosts: Mapping[str, ComparedHost]) -> Iterator[Finding]:
    for path in dict.fromkeys(path for each in hosts.values() if each.trusted for path in each.files):
        sides = _sides({name: each.files[path] for name, each in hosts.items() if path in each.files}, hosts)
        if len(sides) > 1:
            advice = "Copy the right one to the others, then run day2.kubeadm.renew"
            yield _finding(
                DRIFT, _outliers(sides, hosts), f"{path} differs between hosts: {_describe_sides(sides)}. {advice}."
            )


def _flag_drift(hosts: Mapping[str, ComparedHost]) -> Iterator[Finding]:
    """Find the flags that differ between hosts.

    A host reports each flag in one or two forms: as it is, and with HOST for the host's own names and addresses. A form
    is a digest, followed by the value if that is safe to show. The form on which most hosts agree counts.
    """
    for component in dict.fromkeys(name for each in hosts.values() for name in each.flags):
        by_host = {name: each.flags[component] for name, each in hosts.items() if component in each.flags}
        differences, outliers = [], []
        for flag in sorted({flag for flags in by_host.values() for flag in flags}):
            forms = [{name: flags.get(flag, [" unset"])[index] for name, flags in by_host.items()} for index in (0, -1)]
            sides = min((_sides({k: v.partition(" ")[0] for k, v in each.items()}, hosts) for each in forms), key=len)
            if len(sides) > 1:
                values = {side[0]: forms[0][side[0]].partition(" ")[2] for side in sides}
                differences.append(f"{flag} ({_describe_sides(sides, values)})")
                outliers += _outliers(sides, hosts)
        if differences:
            advice = "Put what is right in the inventory, and run day2.kubeadm.reconcile"
            named = some(differences, _FLAGS_NAMED)
            yield _finding(DRIFT, outliers, f"{component} differs between hosts in {named}. {advice}.")


def _missing_manifests(hosts: Mapping[str, ComparedHost], inventory: Inventory) -> Iterator[Finding]:
    """Find the control-plane hosts that lack a static pod which others have."""
    reporting = [name for name in inventory.control_plane if name in hosts and not hosts[name].is_blank]
    for component in STATIC_PODS[1:]:
        lacking = [
            name for name in reporting if component not in hosts[name].flags and component not in hosts[name].down
        ]
        if lacking and len(lacking) < len(reporting):
            advice = "Restore its manifest, or take the host out of kube_control_plane"
            yield _finding(UNHEALTHY, lacking, f"{component} has no usable manifest here, unlike elsewhere. {advice}.")


def _etcd_findings(hosts: Mapping[str, ComparedHost], inventory: Inventory) -> Iterator[Finding]:
    """Find split etcd clusters, members that the inventory lacks, and members that their peers cannot reach."""
    for cluster in dict.fromkeys(name for each in hosts.values() for name in each.etcd):
        views = {name: each.etcd[cluster] for name, each in hosts.items() if cluster in each.etcd}
        sides = _sides({name: view["cluster_id"] for name, view in views.items() if view["cluster_id"]}, hosts)
        if len(sides) > 1:
            yield _split(cluster, sides, views, hosts)
        listed = [(name, member) for name, view in views.items() for member in view["members"]]
        host_of = _hosts_by_member([member for _, member in listed], views, inventory)
        unlisted = list(dict.fromkeys(member["name"] for _, member in listed if member["name"] not in host_of))
        # A host may be known by another name, so only the count proves that one is missing.
        if len(unlisted) > len(set(inventory.members) - set(host_of.values())):
            advice = "Add each to the group etcd, or remove it with day2.kubeadm.remove"
            message = f"{cluster} has members that the inventory lacks: {some(unlisted)}. {advice}."
            yield _finding(DRIFT, [listed[0][0]], message)
        failing = {member["name"]: (name, member) for name, member in reversed(listed) if member["trouble"]}
        for reporter, member in failing.values():
            host = host_of.get(member["name"], reporter)
            own = hosts.get(host) if member["name"] in host_of else None
            # Such a host has a finding of its own.
            if own and (own.is_blank or cluster in own.down):
                continue
            advice = "Bring it back, if need be with day2.kubeadm.replace_member"
            if own and cluster not in own.flags:
                advice = "Its host has no manifest or unit for it, so put that back"
            yield _finding(
                UNHEALTHY,
                [host],
                f"The {cluster} member {member['name']} is lost to {reporter}: {member['trouble']}. {advice}. If it is"
                " gone for good, run day2.kubeadm.remove, or day2.kubeadm.join once a blank host has its name.",
            )


def _split(
    cluster: str, sides: Sequence[list[str]], views: Mapping[str, Json], hosts: Mapping[str, ComparedHost]
) -> Finding:
    """Describe a split etcd cluster. The side with the latest restore has the wanted data, even if it is smaller."""
    restores = [max(str(views[name].get("restored_by", "")) for name in side) for side in sides]
    message = f"{cluster} is not one cluster, but split: {_describe_sides(sides)}."
    if not max(restores) or restores.count(max(restores)) > 1:
        advice = "A member that lost its data may have founded its own. Run day2.kubeadm.replace_member for its host"
        return _finding(UNHEALTHY, _outliers(sides, hosts), f"{message} {advice} at once.")
    restored = sides[restores.index(max(restores))]
    others = [name for side in sides if side is not restored for name in side]
    evidence = (
        f"The restore {max(restores)} has made the cluster on {some(restored)}; other data runs on {some(others)}"
    )
    return _finding(UNHEALTHY, others, f"{message} {evidence}. {SPLIT_ADVICE}.")


def _hosts_by_member(members: Sequence[Json], views: Mapping[str, Json], inventory: Inventory) -> dict[str, str]:
    """Map etcd members' names to inventory hosts: as the hosts report them, or else by name or address."""
    found = {view["member"]: name for name, view in views.items() if view["member"]}
    for member in members:
        if member["name"] in found:
            continue
        known = {member["name"].lower(), *member["addresses"]}
        names = inventory.names_of(inventory.members)
        for host in names:
            if known & set(names[host]) and host not in found.values():
                found[member["name"]] = host
                break
    return found


def _unlisted_nodes(
    hosts: Mapping[str, ComparedHost], trusted: Mapping[str, ComparedHost], inventory: Inventory
) -> Iterator[Finding]:
    reporter = next((name for name, each in trusted.items() if each.nodes), None)
    nodes = {node for each in trusted.values() for node in each.nodes}
    unlisted = nodes - {each.node_name for each in hosts.values()}
    without_report = [name for name in inventory.nodes if name not in hosts] if unlisted else []
    names = inventory.names_of(without_report) if without_report else {}
    unmatched = [host for host in without_report if not unlisted & set(names[host])]
    unlisted -= {name for each in names.values() for name in each}
    if reporter and len(unlisted) > len(unmatched):
        advice = "Nothing is checked or renewed there. Add each to the inventory, or remove it with day2.kubeadm.remove"
        message = f"The cluster has nodes that the inventory lacks: {some(sorted(unlisted))}. {advice}."
        yield _finding(DRIFT, [reporter], message)


def _sides(values: Mapping[str, str], hosts: Mapping[str, ComparedHost]) -> list[list[str]]:
    """Group the hosts by their value. Each group is a side, and the side with the most trusted hosts comes first."""
    return sorted(grouped(values, values.__getitem__), key=lambda side: -_trusted_count(side, hosts))


def _outliers(sides: Sequence[Sequence[str]], hosts: Mapping[str, ComparedHost]) -> list[str]:
    """Return the hosts outside the largest side, or all hosts if two sides tie."""
    is_tie = _trusted_count(sides[0], hosts) == _trusted_count(sides[1], hosts)
    return [name for side in sides[0 if is_tie else 1 :] for name in side]


def _trusted_count(side: Sequence[str], hosts: Mapping[str, ComparedHost]) -> int:
    return sum(hosts[name].trusted for name in side)


def _describe_sides(sides: Sequence[Sequence[str]], values: Mapping[str, str] | None = None) -> str:
    parts = (" on ".join(filter(None, ((values or {}).get(side[0]), some(side)))) for side in sides[:5])
    return " against ".join(parts)


def _finding(kind: str, hosts: Sequence[str], message: str) -> Finding:
    return {"kind": kind, "hosts": list(dict.fromkeys(hosts)), "message": message}
