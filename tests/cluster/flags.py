"""Read components' flags from manifests, from kubeadm-config and from what kubeadm would write."""

import yaml

from .hosts import MANIFESTS

# Lets a fatal setting reach its turn, as one does that only fails later than a trial start can see.
NO_TRIAL = {"day2_allow_unsafe_flags": ["trial-start"]}


def recorded(cluster):
    return cluster.first.kubectl("-n kube-system get configmap kubeadm-config -o jsonpath={.data.ClusterConfiguration}")


def assert_metrics_and_probes(cluster, address, port):
    for host in cluster.control_plane:
        assert "etcd_server_has_leader 1" in host.sh(f"curl -sf http://{address or host.ip}:{port}/metrics")
        container = yaml.safe_load(host.read(f"{MANIFESTS}/etcd.yaml"))["spec"]["containers"][0]
        named = {each["name"]: each["containerPort"] for each in container.get("ports", [])}
        for probe in (container[kind]["httpGet"] for kind in ("livenessProbe", "startupProbe")):
            assert named.get(probe["port"], probe["port"]) == port
            host.sh(f"curl -sf 'http://{probe['host']}:{port}{probe['path']}'")


def by_kubeadm(host, config, component, patches=()):
    """The container that real kubeadm writes for this host from a ClusterConfiguration and Kubespray's patches."""
    init = {
        "apiVersion": config["apiVersion"],
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": host.ip},
        "patches": {"directory": "/root/dry/patches"},
    }
    host.sh("rm -rf /root/dry; mkdir -p /root/dry/patches")
    host.put("/root/dry/config.yaml", yaml.safe_dump_all([init, config]))
    for number, each in enumerate(patches):
        host.put(f"/root/dry/patches/{each['target']}{number}+{each['type']}.yaml", yaml.safe_dump(each["patch"]))
    phase = "etcd local" if component == "etcd" else f"control-plane {component.removeprefix('kube-')}"
    host.sh(
        f"KUBEADM_INIT_DRYRUN_DIR=/root/dry/out kubeadm init phase {phase} --dry-run --config /root/dry/config.yaml"
    )
    return yaml.safe_load(host.sh(f"cat $(find /root/dry/out -name {component}.yaml)"))["spec"]["containers"][0]


def on_disk(host, component):
    return yaml.safe_load(host.read(f"{MANIFESTS}/{component}.yaml"))["spec"]["containers"][0]


def flags_in(container):
    """Each flag's values, in their order. A member that has data ignores initial-cluster*."""
    found = {}
    for name, _, value in (word.partition("=") for word in container["command"][1:]):
        found.setdefault(name, []).append(value)
    return {name: values for name, values in found.items() if not name.startswith("--initial-cluster")}


def on_all_four(number):
    """Variables that give each component a harmless flag."""
    return {
        "day2_etcd_extra_args": {"snapshot-count": 10001 + number},
        "day2_apiserver_extra_args": {"max-requests-inflight": 401 + number},
        "day2_controller_manager_extra_args": {"kube-api-burst": 31 + number},
        "day2_scheduler_extra_args": {"kube-api-burst": 101 + number},
    }


def upload(host, config):
    """Have kubeadm write this ClusterConfiguration to kubeadm-config."""
    host.put("/root/upload.yaml", yaml.safe_dump(config))
    host.sh("kubeadm init phase upload-config kubeadm --config /root/upload.yaml")
