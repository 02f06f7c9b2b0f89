"""Kubespray's groups, under their present and their legacy names."""

from __future__ import annotations

from typing import Mapping, Sequence

from ..module_utils.errors import Day2Error
from ..module_utils.records import Json

LEGACY = {"kube-master": "kube_control_plane", "kube-node": "kube_node", "calico-rr": "calico_rr"}
CLUSTER = ("kube_control_plane", "kube_node", "calico_rr")


def members(groups: Mapping[str, Sequence[str]], name: str) -> list[str]:
    names = [name, *(old for old, new in LEGACY.items() if new == name)]
    return list(dict.fromkeys(host for each in names for host in groups.get(each, [])))


def turn_takers(groups: Mapping[str, Sequence[str]]) -> list[str]:
    """etcd comes first, since the API servers need it."""
    return list(dict.fromkeys([*members(groups, "etcd"), *members(groups, "kube_control_plane")]))


def inventory_hosts(groups: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """The hosts that should run an etcd member and an API server. The gate compares the cluster with these."""
    control_plane = members(groups, "kube_control_plane")
    return {"etcd": members(groups, "etcd") or control_plane, "control_plane": control_plane}


def cluster(groups: Mapping[str, Sequence[str]]) -> list[str]:
    return list(dict.fromkeys(host for name in ("etcd", *CLUSTER) for host in members(groups, name)))


def key_holders(groups: Mapping[str, Sequence[str]], family: str) -> list[str]:
    """The hosts that may have a CA's key."""
    return turn_takers(groups) if family == "etcd-ca" else members(groups, "kube_control_plane")


def heard_from(hosts: Sequence[str], answers: Mapping[str, Json], key: str) -> dict[str, Json]:
    """The answers of these hosts, all of which must have given one with that key."""
    absent = [host for host in hosts if key not in answers.get(host, {})]
    if absent:
        raise Day2Error(
            f"Every host must take part, and {', '.join(absent)} does not. Use no --limit or serial, and repair what"
            " failed. Take a host that is gone for good out of the inventory"
        )
    return {host: answers[host] for host in hosts}


def pattern(groups: Mapping[str, Sequence[str]]) -> str:
    """The hosts for a play. With none to act on it must still have one, on which to fail."""
    known = [name for name in ("etcd", *CLUSTER, *LEGACY) if groups.get(name)]
    # Unlike a list, this keeps the inventory's order.
    return f"~({'|'.join(known)})$" if known else "all:localhost"


def implied(group_names: Sequence[str]) -> list[str]:
    """The groups that Kubespray would add a host to when it runs."""
    names = [LEGACY.get(name, name) for name in group_names]
    names += ["k8s_cluster"] if set(names) & set(CLUSTER) else []
    return [name for name in dict.fromkeys(names) if name not in group_names]
