"""The names of the components, and of their CAs."""

from __future__ import annotations

from typing import Collection

ETCD = "etcd"
ETCD_EVENTS = "etcd-events"
APISERVER = "kube-apiserver"
CONTROLLER_MANAGER = "kube-controller-manager"
SCHEDULER = "kube-scheduler"
KUBELET = "kubelet"

# From the name that users give a CA to the name of its certificate.
CA_NAMES = {"kubernetes": "ca", "etcd": "etcd-ca", "front-proxy": "front-proxy-ca"}

ETCDS = (ETCD, ETCD_EVENTS)
LEASE_HOLDERS = (CONTROLLER_MANAGER, SCHEDULER)
STATIC_PODS = (ETCD, APISERVER, *LEASE_HOLDERS)
ALL = (*ETCDS, APISERVER, *LEASE_HOLDERS, KUBELET)


def is_among(name: str, components: Collection[str]) -> bool:
    """Return whether `name` may be restarted. If all components may be, so may other programs that use their files."""
    return name in components or set(ALL) <= set(components)
