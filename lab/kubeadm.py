"""Make a cluster of booted hosts, with kubeadm."""

from __future__ import annotations

import itertools
import secrets
from typing import Any

import yaml

from .rootfs import ETCD_TAG
from .settings import IMAGES, KUBERNETES, SOURCE, LabError, Layout
from .shell import each, on, put

MINOR = int(KUBERNETES.split(".")[1])
API = "kubeadm.k8s.io/v1beta4" if MINOR >= 31 else "kubeadm.k8s.io/v1beta3"
NODE = {
    "imagePullPolicy": "Never",
    "criSocket": "unix:///run/containerd/containerd.sock",
    # An old kubelet refuses "none" below, and kubeadm would drop an empty list.
    **({"kubeletExtraArgs": {"enforce-node-allocatable": ""}} if MINOR < 31 else {}),
}
# kubeadm 1.25 takes this on its command line only.
ANY_MACHINE = "--ignore-preflight-errors=all"
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "cgroupDriver": "cgroupfs",
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": ["none"],
    "evictionHard": {"imagefs.available": "0%", "nodefs.available": "0%", "nodefs.inodesFree": "0%"},
    "failSwapOn": False,
    "featureGates": {"KubeletInUserNamespace": True},
    "imageGCHighThresholdPercent": 100,
    "resolvConf": "",
}
# The zeros keep it from changing the real kernel's settings.
KUBE_PROXY = {
    "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
    "kind": "KubeProxyConfiguration",
    "mode": "nftables",
    "oomScoreAdj": 0,
    "conntrack": {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
}


def install(layout: Layout, overrides: dict[str, Any], emulated: bool) -> None:
    first, *others = layout.control_plane
    address, endpoint = layout.address, layout.endpoint
    token, key = f"{secrets.token_hex(3)}.{secrets.token_hex(8)}", secrets.token_hex(32)
    each(lambda host: import_images(host, "*"), layout.control_plane)
    each(lambda host: import_images(host, "pause"), layout.workers)
    if MINOR < 31:
        # It insists on finding crictl, but uses it only for the checks that are ignored here.
        each(lambda host: on(host, "ln -s /usr/bin/false /usr/local/bin/crictl"), layout.hosts)
    tuning = _tune_for_emulation(layout) if emulated else {"node": {}, "cluster": {}}

    init = {
        "apiVersion": API,
        "kind": "InitConfiguration",
        "bootstrapTokens": [{"token": token}],
        "certificateKey": key,
        "localAPIEndpoint": {"advertiseAddress": address(first)},
        "nodeRegistration": NODE,
        "skipPhases": [] if layout.has_addons else ["addon"],
        **tuning["node"],
    }
    cluster = {
        "apiVersion": API,
        "kind": "ClusterConfiguration",
        **({"controlPlaneEndpoint": endpoint} if layout.has_endpoint else {}),
        "etcd": {"local": {"imageTag": layout.etcd_tag or ETCD_TAG}},
        "imageRepository": IMAGES,
        "kubernetesVersion": f"v{layout.kubernetes or KUBERNETES}",
        **({"networking": {"serviceSubnet": "fd00:10:96::/112"}} if layout.ipv6 else {}),
        **overrides,
    }
    cluster = _merged(cluster, tuning["cluster"])
    put(
        first,
        "/etc/kubernetes/kubeadm-config.yaml",
        yaml.safe_dump_all([init, cluster, KUBELET, *([KUBE_PROXY] if layout.has_addons else [])]),
    )
    on(first, f"kubeadm init {ANY_MACHINE} --config /etc/kubernetes/kubeadm-config.yaml --upload-certs")

    for host in (*others, *layout.workers):
        discovery = {"apiServerEndpoint": endpoint, "token": token, "unsafeSkipCAVerification": True}
        join = {
            "apiVersion": API,
            "kind": "JoinConfiguration",
            "discovery": {"bootstrapToken": discovery},
            "nodeRegistration": NODE,
            **tuning["node"],
        }
        if host in others:
            join["controlPlane"] = {"certificateKey": key, "localAPIEndpoint": {"advertiseAddress": address(host)}}
        put(host, "/etc/kubernetes/kubeadm-client.conf", yaml.safe_dump(join))
        on(host, f"kubeadm join {ANY_MACHINE} --config /etc/kubernetes/kubeadm-client.conf")
    each(lambda host: on(host, "systemctl enable --quiet kubelet"), (*layout.control_plane, *layout.workers))
    copy = (
        "install -d -o $SUDO_USER $home/.kube; install -o $SUDO_USER -m 600 /etc/kubernetes/admin.conf"
        " $home/.kube/config"
    )
    each(lambda host: on(host, f"home=/home/$SUDO_USER; {copy}"), layout.control_plane)


def _tune_for_emulation(layout: Layout) -> dict[str, Any]:
    if MINOR < 31:
        raise LabError("Emulated machines need Kubernetes 1.31 or later. Use containers, or a machine with KVM.")
    tuning: dict[str, Any] = yaml.safe_load((SOURCE / "files/emulated.yml").read_text())
    folder = tuning["node"]["patches"]["directory"]
    each(lambda host: on(host, f"mkdir -p {folder}"), layout.workers)
    for host, name in itertools.product(layout.control_plane, ("etcd", "kube-apiserver")):
        patch = {"spec": {"containers": [{"name": name, **tuning["probes"]}]}}
        put(host, f"{folder}/{name}.yaml", yaml.safe_dump(patch))
    return tuning


def _merged(base: Any, more: Any) -> Any:
    if isinstance(base, dict):
        return {**base, **{key: _merged(base.get(key), value) for key, value in more.items()}}
    return base + more if isinstance(base, list) else more


def import_images(host: str, pattern: str) -> None:
    on(host, f"for image in /opt/images/{pattern}.tar; do ctr -n k8s.io images import $image; done")
