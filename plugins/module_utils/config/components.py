"""The names of the components."""

from __future__ import annotations

ETCD = "etcd"
ETCD_EVENTS = "etcd-events"
APISERVER = "kube-apiserver"
CONTROLLER_MANAGER = "kube-controller-manager"
SCHEDULER = "kube-scheduler"
KUBELET = "kubelet"

ETCDS = (ETCD, ETCD_EVENTS)
LEASE_HOLDERS = (CONTROLLER_MANAGER, SCHEDULER)
STATIC_PODS = (ETCD, APISERVER, *LEASE_HOLDERS)
ALL = (*ETCDS, APISERVER, *LEASE_HOLDERS, KUBELET)
