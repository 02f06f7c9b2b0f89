"""What the tests of flags look at."""

import yaml

from .hosts import MANIFESTS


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
