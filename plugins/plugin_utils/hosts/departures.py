"""Which hosts are to be removed, and whether they may be. Pure functions."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Iterator, Mapping, Sequence

from ...module_utils.config.components import ETCD
from ...module_utils.features.hosts.roster import Target, removal_refusal_reason
from ..report.words import some
from .states import Cluster, HostState

# The inventory's hosts, with the names and addresses of those that are trusted.
Known = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Departure:
    target: Target
    # Its name in the inventory, and what it says of itself. Without `state`, it is removed through its peers.
    host: str = ""
    state: HostState | None = None


def departure_of(name: str, hosts: Mapping[str, HostState], known: Known, cluster: Cluster) -> Departure:
    """Find what a name stands for: a node, or else a host of the inventory or an etcd member."""
    host = _host_called(name, hosts, known, cluster)
    state = hosts.get(host)
    if state and (state.components or state.playbook):
        # Only a trusted host may say that its node has another name than the one that was given.
        own = Target(state.node, [*known[host], *state.addresses], True) if known[host] else Target(name, (), True)
        return Departure(cluster.with_addresses(own), host, state)
    target = cluster.with_addresses(Target(name, known.get(host, ())))
    own_addresses = set(target.addresses)
    nodes = (
        node for node, each in cluster.nodes.items() if each["is_control_plane"] and each["address"] in own_addresses
    )
    silent = (each for each in known if each not in hosts and own_addresses & set(known[each]))
    node = name if name in cluster.nodes else next(nodes, name)
    return Departure(replace(target, name=node), host or next(silent, ""))


def _host_called(name: str, hosts: Mapping[str, HostState], known: Known, cluster: Cluster) -> str:
    def may_have_node(host: str) -> bool:
        return bool(known[host]) or not cluster.is_trusted(name)

    def has_other_node(host: str) -> bool:
        return name in cluster.nodes and host in hosts and bool(hosts[host].components) and hosts[host].node != name

    by_name = (host for host in known if host.lower() == name and not has_other_node(host))
    by_node = (host for host in known if host in hosts and hosts[host].node == name and may_have_node(host))
    return next(by_name, None) or next(by_node, "")


def refusals(hosts: Mapping[str, HostState], cluster: Cluster, going: Sequence[Departure]) -> Iterator[str]:
    staying = {host: each for host, each in hosts.items() if host not in {one.host for one in going}}
    for departure in going:
        name, state, own = departure.target.name, departure.state, set(departure.target.addresses)
        if name in cluster.alive:
            how = "Repair the connection to it" if departure.host else "Add it to the inventory"
            yield (
                f"{name} is not dead: {cluster.alive[name]}. {how}, so that it is drained and wiped, or switch it off."
            )
        if not state:
            continue
        if state.node != name:
            yield f"The node of {departure.host} is called {state.node}. Give that name."
        users = [host for host, each in staying.items() if own & (set(each.servers) - set(each.addresses))]
        if own & set(cluster.server_addresses) or users:
            user = "The cluster's endpoint" if own & set(cluster.server_addresses) else f"A kubeconfig on {some(users)}"
            yield f"{user} has the address of {name}. First move that with day2.kubeadm.endpoint."
        kept = {pin for each in staying.values() for pin in each.ca_keys}
        only = [ca for pin, ca in state.ca_keys.items() if pin not in kept]
        if only:
            yield f"No other host that answers has the key of {some(only)}, which {name} has. First copy it to one."
    present = {*(each.node for each in hosts.values()), *(each.target.name for each in going)}
    left_out = [name for name, each in cluster.nodes.items() if each["is_control_plane"] and each["is_ready"]]
    left_out = [name for name in left_out if name not in present]
    if left_out and not cluster.is_stacked and any(cluster.owned_by(each.target) for each in going):
        yield f"The API servers of {some(left_out)} would keep the member's URLs. Add their hosts to the run."
    yield from _of_quorum(cluster, going)


def in_order(going: Sequence[Departure]) -> list[Departure]:
    """The dead come first, since their votes count against a quorum. A host may have been given by two names."""
    return sorted({each.target.name: each for each in going}.values(), key=lambda each: bool(each.state))


def plan_line(cluster: Cluster, departure: Departure) -> str:
    name, has_member = departure.target.name, bool(cluster.owned_by(departure.target))
    acts = [
        *(["drain it"] if departure.state and name in cluster.nodes else []),
        *(["stop its components"] if departure.state else []),
        *(["remove its etcd member"] if has_member else []),
        *(["delete its Node"] if name in cluster.nodes else []),
        *(["wipe its keys, etcd's data, our state and the timer"] if departure.state else []),
    ]
    return f"{name}{'' if departure.state else ', which is dead'}: {', '.join(acts)}."


def consequences(cluster: Cluster, going: Sequence[Departure], is_kubespray: bool) -> Iterator[str]:
    """Yield what the operator must know or do afterwards."""
    for departure in (each for each in going if not each.state and cluster.has(each.target)):
        yield _keys_that_are_out(cluster, departure.target)
        if set(departure.target.addresses) & set(cluster.server_addresses):
            yield f"The cluster's endpoint was the address of {departure.target.name}. Run day2.kubeadm.endpoint."
    members = cluster.members_of(ETCD)
    left = [each for each in members if not any(one.target.owns(each) for one in going)]
    if len(left) < len(members) and len(left) < 3:
        yield f"etcd is left with {some([each.label for each in left])}, and survives no loss of a member."
    if any(cluster.nodes.get(each.target.name, {}).get("is_control_plane") for each in going):
        more = " Kubespray's cluster.yml does that for the workers' own." if is_kubespray else ""
        yield f"Take the removed control-plane hosts out of your load balancers.{more}"
    listed = [each.host for each in going if each.host]
    if listed:
        yield f"Take {some(listed)} out of the inventory, unless day2.kubeadm.join is to add it again."


def _keys_that_are_out(cluster: Cluster, target: Target) -> str:
    start, unless = f"{target.name} could not be wiped.", "Unless its disk is destroyed, replace"
    if cluster.nodes.get(target.name, {}).get("is_control_plane"):
        return (
            f"{start} It has the CAs' keys, the service-account key, any encryption key, and admin.conf. {unless} them"
            " with day2.kubeadm.rotate_ca for each CA, rotate_sa_key, and encryption with day2_encryption=rotate."
        )
    if cluster.owned_by(target):
        return f"{start} It has etcd's data and keys. {unless} etcd's CA with day2.kubeadm.rotate_ca."
    return (
        f"{start} It has its kubelet's key, with which it can register again until that expires, and its pods' Secrets."
        f" {unless} those Secrets, and the CA with day2.kubeadm.rotate_ca."
    )


def _of_quorum(cluster: Cluster, going: Sequence[Departure]) -> Iterator[str]:
    for name in cluster.members:
        members = cluster.members_of(name)
        for departure in in_order(going):
            for member in [each for each in members if departure.target.owns(each)]:
                refusal = removal_refusal_reason(members, member)
                if refusal:
                    yield f"Not removing {departure.target.name}: {refusal}."
                    return
                members.remove(member)
