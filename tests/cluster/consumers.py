"""Static pods of other people's, which mount admin.conf as a single file."""

from pathlib import Path

import yaml

from lab.settings import IMAGES, NETWORK

from .hosts import MANIFESTS, eventually

ADMIN = "/etc/kubernetes/admin.conf"
KUBE_VIP = f"{NETWORK}.201"


def run_pod(host, name, command, env=None):
    """The lab has no registry, so it runs one of the host's programs. Its last word is its name."""
    container = {
        "name": name,
        "image": f"{IMAGES}/pause:lab",
        "command": [*command, name],
        "env": [{"name": key, "value": value} for key, value in (env or {}).items()],
        "securityContext": {"capabilities": {"add": ["NET_ADMIN", "NET_RAW"]}},
        "volumeMounts": [{"name": "usr", "mountPath": "/usr", "readOnly": True}, {"name": "own", "mountPath": ADMIN}],
    }
    volumes = [{"name": "usr", "hostPath": {"path": "/usr"}}, {"name": "own", "hostPath": {"path": ADMIN}}]
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "kube-system"},
        "spec": {"hostNetwork": True, "containers": [container], "volumes": volumes},
    }
    host.sh(f"cat > /root/pod; mv /root/pod {MANIFESTS}/{name}.yml", yaml.safe_dump(pod))
    eventually(lambda: pid(host, name), f"{name} to start")


def run_kube_vip(cluster):
    program = ["/usr/bin/python3", "-c", (Path(__file__).parent / "on_host/kube_vip.py").read_text()]
    env = {"address": KUBE_VIP, "cp_enable": "true", "vip_leaderelection": "true"}
    cluster.each(
        lambda host: run_pod(host, "kube-vip", program, {**env, "vip_nodename": host.name}), cluster.control_plane
    )
    eventually(lambda: vip_holders(cluster), "a holder of the VIP")


def pid(host, name):
    return host.attempt(f"pgrep -of '^/usr/bin/python3 .* {name}$'").stdout.strip()


def has_the_hosts_file(host, name):
    return host.works(f"cmp {ADMIN} /proc/{pid(host, name)}/root{ADMIN}")


def vip_holders(cluster):
    return [host for host in cluster.control_plane if host.works(f"ip -o address | grep -F ' {KUBE_VIP}/'")]
