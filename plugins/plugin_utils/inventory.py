"""The cluster's hosts, by Kubespray's groups under their present and their legacy names."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Mapping, Sequence

_LEGACY = {"kube-master": "kube_control_plane", "kube-node": "kube_node", "calico-rr": "calico_rr"}
_NODE_GROUPS = ("kube_control_plane", "kube_node", "calico_rr")
Groups = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Inventory:
    control_plane: list[str]
    # The group etcd. It is empty where etcd is stacked and the inventory does not say so.
    etcd: list[str]
    # The hosts that run a kubelet, those of the control plane included.
    nodes: list[str]

    @classmethod
    def of(cls, groups: Groups) -> Inventory:
        return cls(_members(groups, "kube_control_plane"), _members(groups, "etcd"), _members(groups, *_NODE_GROUPS))

    @property
    def etcd_and_control_plane(self) -> list[str]:
        """The hosts that are trusted with the cluster's keys. etcd comes first, since the API servers need it."""
        return list(dict.fromkeys([*self.etcd, *self.control_plane]))

    @property
    def cluster(self) -> list[str]:
        return list(dict.fromkeys([*self.etcd, *self.nodes]))

    @property
    def etcd_members(self) -> list[str]:
        return self.etcd or self.control_plane

    def expected_members(self) -> dict[str, list[str]]:
        """Return the hosts that should run etcd and an API server. The gate compares the cluster with these."""
        return {"etcd": self.etcd_members, "control_plane": self.control_plane}

    @property
    def first_etcd(self) -> str:
        """The host on which Kubespray keeps the master copies of etcd's certificates, if there is one."""
        return self.etcd[0] if self.etcd else ""


def pattern(groups: Groups) -> str:
    """Return the hosts for a play. With none to act on, the play must still have one on which to fail."""
    known = [name for name in ("etcd", *_NODE_GROUPS, *_LEGACY) if groups.get(name)]
    # Unlike a list, a regular expression keeps the inventory's order.
    return f"~({'|'.join(known)})$" if known else "all:localhost"


def implied(group_names: Sequence[str]) -> list[str]:
    """Return the groups that Kubespray would add a host to when it runs."""
    names = [_LEGACY.get(name, name) for name in group_names]
    if set(names) & set(_NODE_GROUPS):
        names.append("k8s_cluster")
    return [name for name in dict.fromkeys(names) if name not in group_names]


def _members(groups: Groups, *names: str) -> list[str]:
    spellings = [each for name in names for each in (name, *(old for old, new in _LEGACY.items() if new == name))]
    return list(dict.fromkeys(str(host) for each in spellings for host in groups.get(each, [])))
