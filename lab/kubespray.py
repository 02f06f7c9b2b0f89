"""Lay out etcd and its certificates on booted hosts the way Kubespray does."""

from __future__ import annotations

from typing import Any

from .settings import SOURCE, Layout, address
from .shell import each, on, put

SSL = "/etc/ssl/etcd/ssl"
# unit: suffix of the member name, client port, peer port, cluster token
CLUSTERS = {"etcd": ("", 2379, 2380, "k8s_etcd"), "etcd-events": ("-events", 2383, 2382, "k8s_events_etcd")}
UNIT = """[Unit]
Description={unit}

[Service]
Type=notify
User=root
EnvironmentFile=/etc/{unit}.env
ExecStart=/usr/local/bin/etcd
Restart=always
RestartSec=10s

[Install]
WantedBy=multi-user.target
"""


def install(layout: Layout) -> dict[str, Any]:
    """Start both etcd clusters, and return what kubeadm must know of them."""
    members = layout.systemd_etcd
    _certificates(layout)
    each(lambda host: _start(host, members), members)
    each(
        lambda host: on(host, "mkdir /etc/kubernetes/ssl; ln -s ssl /etc/kubernetes/pki"),
        (*layout.control_plane, *layout.workers),
    )
    pair = f"{SSL}/node-{layout.control_plane[0]}"
    events = ";".join(f"https://{address(host)}:2383" for host in members)
    return {
        "certificatesDir": "/etc/kubernetes/ssl",
        "apiServer": {"extraArgs": [{"name": "etcd-servers-overrides", "value": f"/events#{events}"}]},
        "etcd": {
            "external": {
                "endpoints": [f"https://{address(host)}:2379" for host in members],
                "caFile": f"{SSL}/ca.pem",
                "certFile": f"{pair}.pem",
                "keyFile": f"{pair}-key.pem",
            }
        },
    }


def _certificates(layout: Layout) -> None:
    first, *others = members = layout.systemd_etcd
    nodes = (*layout.control_plane, *layout.workers)
    names = [
        "localhost",
        *members,
        "etcd",
        "etcd.kube-system",
        "etcd.kube-system.svc",
        "etcd.kube-system.svc.cluster.local",
    ]
    addresses = [*map(address, members), "127.0.0.1", "::1"]
    sans = ",".join([f"DNS:{name}" for name in names] + [f"IP:{ip}" for ip in addresses])
    leaves = [f"{kind}-{host}" for host in members for kind in ("member", "admin")] + [f"node-{host}" for host in nodes]
    on(first, f"bash -s {SSL} {sans} {' '.join(leaves)}", (SOURCE / "files/etcd-pki.sh").read_bytes())

    def copy(host: str, files: str) -> None:
        on(host, f"mkdir -p {SSL}; tar -C {SSL} -x; chmod 700 {SSL}", on(first, f"cd {SSL}; tar -c {files}"))

    for host in others:
        copy(host, "*.pem")
        on(host, f"chown etcd:root {SSL} {SSL}/*; chmod 640 {SSL}/*")
    for host in nodes:
        if host not in members:
            copy(host, f"ca.pem node-{host}.pem node-{host}-key.pem")
    for host in set(layout.control_plane) - set(members):
        for other in set(layout.control_plane) - {host}:
            on(
                host,
                f"cd {SSL}; ln -s node-{host}.pem node-{other}.pem; ln -s node-{host}-key.pem node-{other}-key.pem",
            )
    for host in layout.workers:
        links = f"ln {SSL}/ca.pem ca_cert.crt; ln {SSL}/node-{host}.pem cert.crt; ln {SSL}/node-{host}-key.pem key.pem"
        on(host, f"mkdir -p /etc/calico/certs; cd /etc/calico/certs; {links}")


def _start(host: str, members: tuple[str, ...]) -> None:
    for unit, (suffix, client, peer, token) in CLUSTERS.items():
        names = {member: f"etcd{index}{suffix}" for index, member in enumerate(members, 1)}
        text = (SOURCE / "files/etcd.env").read_text()
        text = text.format(
            unit=unit, name=names[host], ip=address(host), client=client, peer=peer, token=token, ssl=SSL, host=host,
            cluster=",".join(f"{names[member]}=https://{address(member)}:{peer}" for member in members),
        )  # fmt: skip
        put(host, f"/etc/{unit}.env", text if unit == "etcd" else text.partition("\n# For etcdctl")[0])
        put(host, f"/etc/systemd/system/{unit}.service", UNIT.format(unit=unit), "644")
    on(host, "systemctl daemon-reload; systemctl enable --quiet --now etcd etcd-events")
