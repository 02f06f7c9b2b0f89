"""Match the cluster's nodes with the inventory's hosts, and judge each node's conditions and role."""

from __future__ import annotations

from typing import Collection, Iterator, Mapping, Sequence

from ...module_utils.config.findings import DRIFT, UNHEALTHY, Finding, finding
from ...module_utils.records import Json
from .comparison import ComparedHost, Inventory

# What a host's `node_states` must look like.
NODE_STATES = [
    {"name": str, "addresses": [str], "is_control_plane": bool, "problems": [{"condition": str, "message": str}]}
]
_ROLE = "node-role.kubernetes.io/control-plane"
_ADVICE = {
    "Ready": "Read the logs of its kubelet and its container runtime, and repair what they name",
    "MemoryPressure": "Free memory there, or move pods away",
    "DiskPressure": "Free disk space or inodes there",
    "PIDPressure": "Find what starts so many processes there",
    "NetworkUnavailable": "Read the log of its network plugin",
}


def node_findings(
    nodes: Sequence[Json], hosts: Mapping[str, ComparedHost], inventory: Inventory, only: Collection[str] | None = None
) -> Iterator[Finding]:
    """Yield each finding with its node's host, or with "" if the inventory has none. `only` limits it to some hosts."""
    host_of = _hosts_by_node(nodes, hosts, inventory)
    for node in nodes:
        host = host_of.get(node["name"], "")
        # A blank host has a finding of its own, which explains its node's state.
        if (only is None or host in only) and not (host in hosts and hosts[host].is_blank):
            yield from _of_node(node, host, inventory)
    joined = set(host_of.values())
    for host in inventory.nodes:
        if host in hosts and host not in joined and not hosts[host].is_blank:
            message = (
                f"The cluster has no node {hosts[host].node_name}, which the inventory has. Restart its kubelet, which"
                " registers the node, or take the host out of the inventory."
            )
            yield finding(DRIFT, host, message)


def tally(nodes: Sequence[Json]) -> dict[str, int]:
    not_ready = sum(any(each["condition"] == "Ready" for each in node["problems"]) for node in nodes)
    return {"total": len(nodes), "ready": len(nodes) - not_ready}


def _of_node(node: Json, host: str, inventory: Inventory) -> Iterator[Finding]:
    name = node["name"]
    for problem in node["problems"]:
        condition, cause = problem["condition"], problem["message"].rstrip(". ")
        state = "is NotReady" if condition == "Ready" else f"has the condition {condition}"
        advice = _ADVICE.get(condition, _ADVICE["Ready"])
        yield finding(UNHEALTHY, host, f"The node {name} {state}{f': {cause}' if cause else ''}. {advice}.")
    if host in inventory.control_plane and not node["is_control_plane"]:
        message = (
            f"The node {name} is in kube_control_plane, and lacks that role, by which kubeadm and this collection find"
            f" the API servers. Give it the label {_ROLE}, or move the host to kube_node."
        )
        yield finding(UNHEALTHY, host, message)
    elif host and host not in inventory.control_plane and node["is_control_plane"]:
        message = (
            f"The node {name} has the control-plane role, and is not in kube_control_plane. Add the host to that group,"
            f" or remove the node's label {_ROLE}."
        )
        yield finding(DRIFT, host, message)


def _hosts_by_node(nodes: Sequence[Json], hosts: Mapping[str, ComparedHost], inventory: Inventory) -> dict[str, str]:
    """Map nodes' names to inventory hosts: by the name that a host reports, or else by its names and addresses."""
    names = {node["name"] for node in nodes}
    # Control-plane hosts come first in `nodes`, so no worker can claim one's node.
    found: dict[str, str] = {}
    for host in inventory.nodes:
        if host in hosts and hosts[host].node_name in names:
            found.setdefault(hosts[host].node_name, host)
    matched = set(found.values())
    others = [host for host in inventory.nodes if host not in matched]
    free = {alias.lower(): node["name"] for node in nodes if node["name"] not in found for alias in _aliases(node)}
    for host, aliases in (inventory.names_of(others) if others and free else {}).items():
        node = next((free[alias] for alias in aliases if alias in free and free[alias] not in found), None)
        if node:
            found[node] = host
    return found


def _aliases(node: Json) -> list[str]:
    return [node["name"], *node["addresses"]]
