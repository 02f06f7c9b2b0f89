"""Which Kubernetes cluster etcd holds, read from etcd itself."""

from __future__ import annotations

import contextlib
import re

from ..config.args import last
from ..config.components import APISERVER
from ..errors import Day2Error
from ..node.host import Host
from ..node.state import State
from .access import Access

_NOTE = "cluster.json"
_UID = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def root(host: Host) -> str:
    api = host.components.get(APISERVER)
    return "/" + last(api.flags if api else {}, "etcd-prefix", "/registry").strip("/")


def value_at(access: Access, path: str) -> bytes | None:
    etcd = access.etcd()
    if not etcd:
        raise Day2Error("this host has no valid certificate for etcd")
    return etcd.value(f"{root(access.host)}/{path}")


def cluster_uid(access: Access) -> str:
    """That of the namespace kube-system. Empty if namespaces are encrypted, or etcd cannot tell."""
    with contextlib.suppress(Day2Error):
        found = _UID.search(value_at(access, "namespaces/kube-system") or b"")
        return found[0].decode() if found else ""
    return ""


def remembered_uid(state: State) -> str:
    """As of the last backup, for when etcd has lost it."""
    return str(state.load(_NOTE).get("uid", ""))


def remember_uid(state: State, uid: str) -> None:
    if uid and uid != remembered_uid(state):
        state.save({"uid": uid}, _NOTE)


def holds_the_cluster(access: Access) -> bool:
    """A member that has lost its data may have founded an empty one, where kubeadm has never been."""
    uid = remembered_uid(access.host.state)
    is_kubeadms = value_at(access, "configmaps/kube-system/kubeadm-config") is not None
    return is_kubeadms or bool(uid and uid == cluster_uid(access))
