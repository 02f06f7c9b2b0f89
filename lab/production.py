"""What stands around a real control plane: balancers, a pod network, Services and a workload."""

from __future__ import annotations

import json
from string import Template

import yaml

from .kubeadm import MINOR
from .settings import BALANCER_PORT, IMAGES, SOURCE, VIP, LabError, Layout
from .shell import each, on, put

# Where a worker's own balancers listen, on its loopback.
KUBESPRAY_NGINX, KUBESPRAY_HAPROXY = 7443, 7444
KUBECTL = "kubectl --kubeconfig /etc/kubernetes/admin.conf"
# Statuses may date from before the boot, so the workload must also be seen to write.
WORKING = (
    f"{KUBECTL} wait --timeout 5s --for condition=Ready nodes --all; "
    f"{KUBECTL} delete configmap workload --ignore-not-found; sleep 2; "
    f"[ $({KUBECTL} get configmap workload -o yaml | grep -c '^  workload-') = 2 ]; "
    f"{KUBECTL} wait --timeout 5s --for condition=Ready pods --all --all-namespaces"
)
ROUTES = """[Unit]
Description=Routes to the other hosts' pods

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=sysctl -w net.ipv4.ip_forward=1
{routes}
[Install]
WantedBy=multi-user.target
"""


def prepare(layout: Layout) -> None:
    """Before kubeadm, which needs its endpoint."""
    if MINOR < 31:
        raise LabError("This layout's kube-proxy uses nftables, which needs Kubernetes 1.31 or later.")
    each(lambda host: prepare_host(layout, host), layout.hosts)


def prepare_host(layout: Layout, host: str) -> None:
    _pod_network(layout, host)
    # A spare host's haproxy stands outside the cluster, and outlives the reboots of its hosts.
    (_local_balancers if host in layout.workers else _balancer)(layout, host)
    if host in layout.balanced:
        _virtual_ip(layout, host)


def deploy(layout: Layout) -> None:
    program = json.dumps((SOURCE / "files/workload.py").read_text())
    text = _filled("workload.yml", image=f"{IMAGES}/pause:lab", program=program)
    objects = yaml.safe_load(text)
    if layout.has_addons:
        objects["items"] = [each for each in objects["items"] if each["metadata"]["name"] != "kube-proxy"]
    on(layout.control_plane[0], f"{KUBECTL} apply -f -", json.dumps(objects).encode())


def _pod_network(layout: Layout, host: str) -> None:
    def subnet(name: str) -> str:
        return f"10.244.{layout.address(name).rpartition('.')[2]}.0/24"

    ipam = {"type": "host-local", "subnet": subnet(host), "dataDir": "/run/cni-addresses"}
    bridge = {"type": "bridge", "bridge": "cni0", "isDefaultGateway": True, "ipam": ipam}
    network = {"cniVersion": "1.0.0", "name": "lab", "plugins": [bridge]}
    put(host, "/etc/cni/net.d/lab.conflist", json.dumps(network))
    others = (name for name in layout.hosts if name != host)
    routes = "".join(f"ExecStart=ip route replace {subnet(name)} via {layout.address(name)}\n" for name in others)
    put(host, "/etc/systemd/system/pod-routes.service", ROUTES.format(routes=routes), "644")
    on(host, "systemctl enable --quiet --now pod-routes")


def _balancer(layout: Layout, host: str) -> None:
    servers = _servers(layout, "  server {name} {address}:6443\n")
    put(host, "/etc/haproxy/haproxy.cfg", _filled("haproxy.cfg", servers=servers))
    on(host, "systemctl enable --quiet --now haproxy")


def _virtual_ip(layout: Layout, host: str) -> None:
    priority = 200 - layout.balanced.index(host)
    put(host, "/etc/keepalived/keepalived.conf", _filled("keepalived.conf", priority=priority))
    on(host, "systemctl enable --quiet --now keepalived")


def _local_balancers(layout: Layout, host: str) -> None:
    servers = _servers(layout, "  server {name} {address}:6443\n")
    put(host, "/etc/haproxy/haproxy.cfg", _filled("kubespray-haproxy.cfg", servers=servers, port=KUBESPRAY_HAPROXY))
    servers = _servers(layout, "    server {address}:6443;\n")
    put(host, "/etc/nginx/nginx.conf", _filled("kubespray-nginx.conf", servers=servers, port=KUBESPRAY_NGINX))
    on(host, "systemctl enable --quiet --now haproxy nginx")


def _servers(layout: Layout, line: str) -> str:
    return "".join(line.format(name=name, address=layout.address(name)) for name in layout.balanced).rstrip()


def _filled(name: str, **values: object) -> str:
    return Template((SOURCE / "files" / name).read_text()).substitute({"vip": VIP, "port": BALANCER_PORT, **values})
