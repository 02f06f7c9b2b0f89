"""Which hosts are to be removed, and whether they may be. Pure functions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterator, Mapping, Sequence

from ...module_utils.config.components import ETCD
from ...module_utils.features.hosts.roster import Target, removal_refusal_reason
from ..report.words import some
from .states import Cluster, HostState


@dataclass(frozen=True)
class Departure:
    target: Target
    # Its name in the inventory, and what it says of itself. Without `state`, it is removed through its peers.
    host: str = ""
    state: HostState | None = None


def departure_of(name: str, hosts: Mapping[str, HostState], known: Mapping[str, Sequence[str]]) -> Departure:
    """Find a name's host. `known` has the inventory's hosts, with the addresses of those that are trusted."""
    by_name = (host for host in known if host.lower() == name)
    host = next(by_name, None) or next((host for host in known if host in hosts and hosts[host].node == name), "")
    state = hosts.get(host)
    is_present = state and (state.components or state.playbook)
    addresses = [*known.get(host, ()), *(state.addresses if state and known[host] else ())]
    # Only a trusted host may say that its node has another name than the one that was given.
    node = state.node if state and is_present and known[host] else name
    return Departure(Target(node, addresses, bool(is_present)), host, state if is_present else None)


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
    yield from _of_quorum(cluster, going)


def in_order(going: Sequence[Departure]) -> list[Departure]:
    """The dead come first, since their votes count against a quorum."""
    return sorted(going, key=lambda each: bool(each.state))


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
