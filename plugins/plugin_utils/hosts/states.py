"""What the hosts and the cluster say of themselves before a host joins or leaves."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Mapping, Sequence

from ...module_utils.clients.etcd import Member
from ...module_utils.config.components import APISERVER
from ...module_utils.features.hosts import roster
from ...module_utils.features.hosts.roster import Target
from ...module_utils.records import Json

# What a host's answer to the step observe must hold.
OBSERVED = {
    **dict.fromkeys(("node", "playbook", "phase", "attempt"), str),
    **{name: [str] for name in ("components", "data", "addresses", "cas", "servers")},
    "ca_keys": {"*": str},
    "etcd_servers": {"*": [str]},
    "timer": {"schedule?": dict, "settings?": dict},
}


@dataclass(frozen=True)
class HostState:
    node: str = ""
    components: Sequence[str] = ()
    # The playbook that has begun to add or remove it, and how far that has got.
    playbook: str = ""
    phase: str = ""
    # The run that has begun its join.
    attempt: str = ""
    # On a host with no component, the files that an earlier cluster has left.
    data: Sequence[str] = ()
    # Those at which its etcd members and its API server are reached.
    addresses: Sequence[str] = ()
    # The pins of the CAs that it trusts, and by pin the names of those whose key it has.
    cas: Sequence[str] = ()
    ca_keys: Mapping[str, str] = field(default_factory=dict)
    # The addresses in its kubeconfigs, and by etcd cluster its API server's URLs.
    servers: Sequence[str] = ()
    etcd_servers: Mapping[str, Sequence[str]] = field(default_factory=dict)
    is_rotating_ca: bool = False
    # The `schedule` and `settings` of its timer, if it has one.
    timer: Json = field(default_factory=dict)

    @property
    def serves(self) -> bool:
        """Whether it is a control-plane host that is neither coming nor going."""
        return APISERVER in self.components and self.phase in ("", "joined")


@dataclass(frozen=True)
class Cluster:
    # The version in kubeadm-config, and that of the API server which has answered.
    recorded: str
    running: str
    # Whether kubeadm-config has a controlPlaneEndpoint. cluster-info's URL, with its addresses and its CA.
    has_endpoint: bool
    server: str
    server_addresses: Sequence[str]
    ca_data: str
    is_stacked: bool
    # The socket of the answering host's container runtime.
    runtime: str
    # By name: each node's `address`, and whether it `is_control_plane` and `is_ready`.
    nodes: Mapping[str, Json]
    # By etcd cluster, the fields of each `Member`.
    members: Mapping[str, Sequence[Json]]
    # For each host that was asked about and is alive, the sign of that.
    alive: Mapping[str, str]
    # Whether a killed run has left a bootstrap token.
    has_tokens: bool

    def members_of(self, cluster: str) -> list[Member]:
        return [Member(**each) for each in self.members.get(cluster, ())]

    def owned_by(self, target: Target) -> list[Member]:
        return [each for name in self.members for each in self.members_of(name) if target.owns(each)]

    def is_trusted(self, name: str) -> bool:
        """Say whether this is the name of a control-plane node or of an etcd member."""
        return bool(self.nodes.get(name, {}).get("is_control_plane") or self.owned_by(Target(name)))

    def has(self, target: Target) -> bool:
        return target.name in self.nodes or bool(self.owned_by(target))

    def with_addresses(self, target: Target) -> Target:
        """Add the addresses that the cluster knows of a host. A worker's Node may claim any, so it does not count."""
        node = self.nodes.get(target.name, {})
        found = {*target.addresses, *([node["address"]] if node.get("is_control_plane") else [])}
        found.update(address for each in self.owned_by(target) for address in roster.addresses_of(each))
        return replace(target, addresses=sorted(filter(None, found)))

    def client_urls(self, without: Target) -> dict[str, list[str]]:
        """Return, by etcd cluster, the client URLs of the other hosts' members."""
        return {
            name: [url for each in self.members_of(name) if not without.owns(each) for url in each.client_urls]
            for name in self.members
        }


def strangers(hosts: Mapping[str, HostState], trusted: Sequence[str]) -> list[str]:
    """Return the hosts of another cluster: those that share no CA with the largest group of trusted hosts."""
    own = [set(hosts[host].cas) for host in trusted if host in hosts and hosts[host].serves]
    usual = max(own, key=lambda cas: sum(bool(cas & each) for each in own), default=set())
    return [host for host, each in hosts.items() if each.components and each.cas and not usual & set(each.cas)]
