"""Which hosts are to join, and whether they may. Pure functions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterator, Mapping, Sequence

from ...module_utils.config.components import ETCD
from ...module_utils.config.releases import release_in
from ...module_utils.features.hosts.note import JOINED
from ...module_utils.features.hosts.options import JOIN, REMOVE
from ...module_utils.features.hosts.roster import Target, addition_refusal_reason
from ...module_utils.records import Json
from ..inventory import Inventory
from ..report.words import some
from ..settings.membership import Joining
from .states import Cluster, HostState


@dataclass(frozen=True)
class Arrival:
    host: str
    # Its node's name, and the addresses by which a dead namesake's member is found.
    target: Target
    is_control_plane: bool
    # Whether a run was cut short before it had proved this host. That attempt is taken back first.
    is_half_joined: bool


def arrivals(inventory: Inventory, hosts: Mapping[str, HostState], settings: Mapping[str, Joining]) -> list[Arrival]:
    """Return the hosts that run nothing or are half joined, those for the control plane first."""
    found = []
    for host in filter(hosts.__contains__, dict.fromkeys([*inventory.control_plane, *inventory.cluster])):
        state, is_control_plane = hosts[host], host in inventory.control_plane
        is_half_joined = state.playbook == JOIN and state.phase != JOINED
        if is_half_joined or not (state.components or state.playbook):
            addresses = [*state.addresses, settings[host].address] if is_control_plane else []
            target = Target(settings[host].node or state.node, list(filter(None, addresses)), is_half_joined)
            found.append(Arrival(host, target, is_control_plane, is_half_joined))
    return found


def refusals(
    inventory: Inventory, hosts: Mapping[str, HostState], cluster: Cluster, coming: Sequence[Arrival]
) -> dict[str, str]:
    """Say for each host why it cannot join."""
    found = {host: text for host, each in hosts.items() if (text := _of_present_host(inventory, host, each, cluster))}
    for arrival in coming:
        reasons = [*_of_host(inventory, hosts, cluster, arrival, coming)]
        if arrival.is_control_plane:
            reasons += _of_control_plane(hosts, cluster, coming)
        found.update({arrival.host: reasons[0]} if reasons else {})
    return found


def timer_for(arrival_host: str, inventory: Inventory, hosts: Mapping[str, HostState]) -> Json:
    """Return a control-plane host's timer, for a new host whose peers have one. A worker's settings are not trusted."""
    model = next((hosts[host].timer for host in inventory.control_plane if host in hosts and hosts[host].timer), {})
    if not model or arrival_host in inventory.control_plane:
        return model
    workers = [each for host, each in hosts.items() if host not in inventory.etcd_and_control_plane]
    settled = [each for each in workers if each.components and not each.playbook]
    settings = {name: value for name, value in model["settings"].items() if name != "kubelet_names"}
    is_wanted = not settled or any(each.timer for each in settled)
    return {"schedule": model["schedule"], "settings": {**settings, "backup": {}}} if is_wanted else {}


def plan_lines(cluster: Cluster, coming: Sequence[Arrival], peer: str) -> Iterator[str]:
    for arrival in coming:
        name = arrival.target.name
        if arrival.is_half_joined:
            yield f"{arrival.host}: take back what an earlier run has left of its join."
        elif cluster.has(arrival.target):
            traces = [
                *(["etcd member"] * bool(cluster.owned_by(arrival.target))),
                *(["Node"] * (name in cluster.nodes)),
            ]
            yield f"{arrival.host}: remove the {' and the '.join(traces)} of the dead {name}, whose place it takes."
        if arrival.is_control_plane:
            member = " Its etcd member begins as a learner." if cluster.is_stacked else ""
            yield f"{arrival.host}: join as the control-plane node {name}, with the keys and files of {peer}.{member}"
    workers = [each.host for each in coming if not each.is_control_plane]
    if workers:
        yield f"{some(workers)}: join as {'workers' if workers[1:] else 'a worker'}, with no key."


def _of_present_host(inventory: Inventory, host: str, state: HostState, cluster: Cluster) -> str | None:
    if state.playbook == REMOVE:
        return "Its removal is unfinished. Run day2.kubeadm.remove again."
    if state.playbook or not state.components or host not in inventory.nodes:
        return None
    if state.node not in cluster.nodes:
        return (
            f"It holds data, and the cluster has no node {state.node}. Restart its kubelet, or wipe it with"
            " day2.kubeadm.remove. Then run again."
        )
    if host in inventory.control_plane and not state.serves:
        return "It has joined, and runs no API server. Wipe it with day2.kubeadm.remove, or move it to kube_node."
    return None


def _of_host(
    inventory: Inventory, hosts: Mapping[str, HostState], cluster: Cluster, arrival: Arrival, coming: Sequence[Arrival]
) -> Iterator[str]:
    host, name, state = arrival.host, arrival.target.name, hosts[arrival.host]
    if state.data and not arrival.is_half_joined:
        yield f"It holds data: {some(list(state.data))}. Move that away if it is not needed, then run again."
    if host not in inventory.nodes or (
        host in inventory.etcd and not (cluster.is_stacked and arrival.is_control_plane)
    ):
        yield "kubeadm adds an etcd member only with a stacked control plane. Add it with the tool that installed etcd."
    names = {**{other: each.node for other, each in hosts.items()}, **{each.host: each.target.name for each in coming}}
    twins = [other for other in inventory.cluster if other != host and name in (names.get(other), other.lower())]
    if twins:
        yield f"Its node would be called {name}, like {some(twins)}. Change its host name, or kube_override_hostname."
    if cluster.is_trusted(name) and not arrival.is_control_plane:
        yield f"A worker does not take the place of the control plane's {name}. First run day2.kubeadm.remove for that."
    if name in cluster.alive:
        yield (
            f"The cluster has a live {name}: {cluster.alive[name]}. Switch that host off, or give this one another"
            " name."
        )
    if release_in(cluster.recorded) != release_in(cluster.running):
        yield (
            f"kubeadm-config has {cluster.recorded}, and an API server runs {cluster.running}. Run"
            " day2.kubeadm.upgrade."
        )
    if any(each.is_rotating_ca for other, each in hosts.items() if other in inventory.etcd_and_control_plane):
        yield "A CA is being replaced. Take this host out of the inventory, remove a dead namesake, and finish that."


def _of_control_plane(hosts: Mapping[str, HostState], cluster: Cluster, coming: Sequence[Arrival]) -> Iterator[str]:
    if not cluster.has_endpoint:
        yield (
            "The cluster has no controlPlaneEndpoint, which a second control-plane host needs. Run"
            " day2.kubeadm.endpoint."
        )
    if not any("ca" in each.ca_keys.values() for each in hosts.values() if each.serves):
        yield "No control-plane host has the CA's key, with which kubeadm makes the new certificates. Join it by hand."
    staying = [each for each in cluster.members_of(ETCD) if not any(one.target.owns(each) for one in coming)]
    refusal = addition_refusal_reason(staying) if cluster.is_stacked else None
    if refusal:
        yield f"{refusal}."
