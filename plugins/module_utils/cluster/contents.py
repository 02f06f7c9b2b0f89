"""Read from etcd itself which Kubernetes cluster it holds."""

from __future__ import annotations

import logging
import re

from ..config.args import last
from ..config.components import APISERVER
from ..errors import Day2Error
from ..node.host import Host
from ..node.state import State
from .access import Access

log = logging.getLogger(__name__)

_NOTE = "cluster.json"
_UID = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# The resources that etcd does not hold under their own name.
FOLDERS = {
    "endpoints": "services/endpoints",
    "ingresses": "ingress",
    "nodes": "minions",
    "replicationcontrollers": "controllers",
    "services": "services/specs",
}


def root(host: Host) -> str:
    """Return the prefix of the API server's keys in etcd."""
    api = host.components.get(APISERVER)
    return "/" + last(api.flags if api else {}, "etcd-prefix", "/registry").strip("/")


def object_at(path: str) -> tuple[str, str, str]:
    """Return the resource, namespace and name for a key below the root. Some keys start with an API group."""
    first, *rest = path.split("/")
    if "." in first and rest:
        resource = f"{rest.pop(0)}.{first}"
    else:
        folder = f"{first}/{rest.pop(0)}" if first == "services" and rest else first
        resource = next((name for name, each in FOLDERS.items() if each == folder), folder)
    return resource, "/".join(rest[:-1]), "".join(rest[-1:])


def value_at(access: Access, path: str) -> bytes | None:
    etcd = access.etcd()
    if not etcd:
        raise Day2Error("this host has no valid certificate for etcd")
    return etcd.value(f"{root(access.host)}/{path}")


def cluster_uid(access: Access) -> str:
    """Return the uid of the namespace kube-system. It is empty if namespaces are encrypted, or etcd cannot tell."""
    try:
        found = _UID.search(value_at(access, "namespaces/kube-system") or b"")
    except Day2Error as error:
        log.debug("the cluster's uid is unknown: %s", error)
        return ""
    return found[0].decode() if found else ""


def remembered_uid(state: State) -> str:
    """Return the cluster's uid as of the last backup, for when etcd has lost it."""
    return str(state.load(_NOTE).get("uid", ""))


def remember_uid(state: State, uid: str) -> None:
    if uid and uid != remembered_uid(state):
        state.save({"uid": uid}, _NOTE)


def holds_the_cluster(access: Access) -> bool:
    """Say whether etcd holds our cluster's data. A member that has lost its data may have founded an empty cluster."""
    uid = remembered_uid(access.host.state)
    is_kubeadms = value_at(access, "configmaps/kube-system/kubeadm-config") is not None
    return is_kubeadms or bool(uid and uid == cluster_uid(access))
