"""What each Kubernetes version needs, has dropped, and gets from kubeadm."""

from __future__ import annotations

import posixpath
from datetime import timedelta
from typing import Mapping

from .args import Flags, last, same
from .components import APISERVER, CONTROLLER_MANAGER, ETCD, ETCDS, LEASE_HOLDERS, SCHEDULER

_CONTROL_PLANE = (APISERVER, *LEASE_HOLDERS)

# (component, since, flag: value). Sources: getControllerManagerCommand in kubeadm's phases/controlplane/manifests.go,
# and kubernetes/kubernetes#80951 for the scheduler.
_DELEGATED = {"authentication-kubeconfig": "{kubeconfig}", "authorization-kubeconfig": "{kubeconfig}"}
_CA_FILES = {"client-ca-file": "{pki}/ca.crt", "requestheader-client-ca-file": "{pki}/front-proxy-ca.crt"}
REQUIRED = (
    (CONTROLLER_MANAGER, (1, 12), {**_DELEGATED, **_CA_FILES}),
    (SCHEDULER, (1, 16), _DELEGATED),
)

# (components, gone in, flags). The trial start refuses such a flag; this table names it in a manifest that has it.
# Numbers are pull requests of kubernetes/kubernetes. etcd's rows compare its flag definitions at each release's tag.
DROPPED = (
    ((APISERVER,), (1, 19), ("basic-auth-file",)),  # 89069
    ((APISERVER,), (1, 22), ("kubelet-https",)),  # 101178
    ((SCHEDULER,), (1, 23), ("policy-config-file", "policy-configmap", "policy-configmap-namespace")),  # changelog
    ((APISERVER,), (1, 24), ("insecure-port", "insecure-bind-address")),  # the components' deprecation notices
    (_CONTROL_PLANE, (1, 24), ("port", "address")),
    ((CONTROLLER_MANAGER,), (1, 25), ("experimental-cluster-signing-duration",)),  # 108476
    (_CONTROL_PLANE, (1, 26), ("logtostderr", "alsologtostderr", "log-file", "log-dir", "stderrthreshold")),  # 112120
    ((CONTROLLER_MANAGER,), (1, 27), ("pod-eviction-timeout", "enable-taint-manager")),  # 115840
    ((APISERVER,), (1, 33), ("cloud-provider", "cloud-config")),  # 130162
    (ETCDS, (3, 5), ("debug", "log-output", "log-package-levels")),
    (ETCDS, (3, 6), ("enable-v2", "proxy")),
    (ETCDS, (3, 7), ("experimental-initial-corrupt-check", "experimental-watch-progress-notify-interval")),
)

# The socket of an outside program that signs service-account tokens, and the flags for keys that it replaces.
EXTERNAL_SIGNER = "service-account-signing-endpoint"
TOKEN_KEYS = ("service-account-key-file", "service-account-signing-key-file")
# The API server does not start with both, so null removes the first when the second is given.
SUPERSEDED = {"authorization-mode": "authorization-config", **dict.fromkeys(TOKEN_KEYS, EXTERNAL_SIGNER)}

# etcd 3.6 does not start with both a flag and its gate. Source: ExperimentalFlagToFeatureMap in server/features.
ETCD_GATES = {
    "experimental-compact-hash-check-enabled": "CompactHashCheck",
    "experimental-enable-lease-checkpoint": "LeaseCheckpoint",
    "experimental-enable-lease-checkpoint-persist": "LeaseCheckpointPersist",
    "experimental-initial-corrupt-check": "InitialCorruptCheck",
    "experimental-stop-grpc-service-on-defrag": "StopGRPCServiceOnDefrag",
    "experimental-txn-mode-write-with-shared-buffer": "TxnModeWriteWithSharedBuffer",
}

_DEFAULTS = {
    ETCD: {
        "client-cert-auth": "true",
        "listen-metrics-urls": "http://127.0.0.1:2381",
        "peer-client-cert-auth": "true",
        "snapshot-count": "10000",
    },
    APISERVER: {
        "allow-privileged": "true",
        "authorization-mode": "Node,RBAC",
        "enable-admission-plugins": "NodeRestriction",
        "enable-bootstrap-token-auth": "true",
        "kubelet-preferred-address-types": "InternalIP,ExternalIP,Hostname",
        "requestheader-allowed-names": "front-proxy-client",
        "requestheader-extra-headers-prefix": "X-Remote-Extra-",
        "requestheader-group-headers": "X-Remote-Group",
        "requestheader-username-headers": "X-Remote-User",
    },
    CONTROLLER_MANAGER: {
        "bind-address": "127.0.0.1",
        "controllers": "*,bootstrapsigner,tokencleaner",
        "leader-elect": "true",
        "use-service-account-credentials": "true",
    },
    SCHEDULER: {"bind-address": "127.0.0.1", "leader-elect": "true"},
}
_ETCD_CHECKS = (
    "experimental-initial-corrupt-check experimental-watch-progress-notify-interval watch-progress-notify-interval"
)
# kubeadm derives these from the node or from other settings, so its default is taken to be the current value.
_DERIVED = {
    ETCD: "advertise-client-urls cert-file data-dir initial-advertise-peer-urls initial-cluster initial-cluster-state "
    "key-file listen-client-urls listen-peer-urls name peer-cert-file peer-key-file peer-trusted-ca-file "
    f"trusted-ca-file {_ETCD_CHECKS}",
    APISERVER: "advertise-address client-ca-file etcd-cafile etcd-certfile etcd-keyfile etcd-servers "
    "kubelet-client-certificate kubelet-client-key proxy-client-cert-file proxy-client-key-file "
    "requestheader-client-ca-file secure-port service-account-issuer service-account-key-file "
    "service-account-signing-key-file service-cluster-ip-range tls-cert-file tls-private-key-file",
    CONTROLLER_MANAGER: "allocate-node-cidrs authentication-kubeconfig authorization-kubeconfig client-ca-file "
    "cluster-cidr cluster-name cluster-signing-cert-file cluster-signing-key-file kubeconfig "
    "requestheader-client-ca-file root-ca-file service-account-private-key-file service-cluster-ip-range",
    SCHEDULER: "authentication-kubeconfig authorization-kubeconfig kubeconfig",
}


def required(component: str, version: tuple[int, int] | None, flags: Mapping[str, list[str]]) -> Flags:
    """Return the flags that this version needs and `flags` lacks."""
    kubeconfig = last(flags, "kubeconfig")
    pki = posixpath.dirname(last(flags, "root-ca-file") or last(flags, "service-account-private-key-file"))
    return {
        name: [value.format(kubeconfig=kubeconfig, pki=pki)]
        for owner, since, table in REQUIRED
        if owner == component and version and version >= since
        for name, value in table.items()
        if name not in flags and (pki if "{pki}" in value else kubeconfig)
    }


def dropped(component: str, version: tuple[int, int] | None) -> dict[str, str]:
    """Return the flags that this version no longer has, each with the version that dropped it."""
    return {
        name: f"{gone[0]}.{gone[1]}"
        for owners, gone, names in DROPPED
        if component in owners and version and version >= gone
        for name in names
    }


def kubeadm_default(
    component: str, name: str, flags: Mapping[str, list[str]], version: tuple[int, int] | None = None
) -> list[str] | None:
    """Return the value that kubeadm gives a flag by itself, or None if kubeadm does not write the flag."""
    component = ETCD if component in ETCDS else component
    if name in dropped(component, version):
        return None
    if name in _DEFAULTS[component]:
        return [_DEFAULTS[component][name]]
    if component == ETCD and name == "feature-gates" and "InitialCorruptCheck=true" in last(flags, name):
        return ["InitialCorruptCheck=true"]
    return flags.get(name) if name in _DERIVED[component].split() else None


def successor_of(name: str, flags: Mapping[str, list[str]]) -> str | None:
    """Name the setting among `flags` that does this flag's job, and beside which the program refuses the flag."""
    # etcd too looks for the gate's name anywhere in the text.
    if name in ETCD_GATES and ETCD_GATES[name] in ",".join(flags.get("feature-gates", [])):
        return "feature-gates"
    return SUPERSEDED[name] if name in SUPERSEDED and flags.get(SUPERSEDED[name]) else None


def is_kubeadms(component: str, name: str, flags: Mapping[str, list[str]]) -> bool:
    """Return whether kubeadm may have written a flag with this value without being asked to."""
    varies = name.endswith(("address", "-urls")) or name.startswith(("node-cidr-mask-size", "flex-volume-"))
    is_old = name in ("port", "insecure-port")
    return varies or is_old or same(name, flags.get(name), kubeadm_default(component, name, flags))


def loopback_life(version: tuple[int, int] | None) -> timedelta:
    """Return the lifetime of the loopback certificate, which an API server makes at its start and never renews."""
    return timedelta(days=3 * 365 if version and version >= (1, 33) else 365)
