"""The inventory: all that scenarios know of the lab."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import yaml

from .settings import EMULATED_SSH_TIMEOUT, INVENTORY, PYTHON, SSH_CONFIG, USER, Layout


def write(layout: Layout, emulated: bool) -> None:
    def group(hosts: Iterable[str]) -> dict[str, Any]:
        return {"hosts": {host: dict.fromkeys(("ansible_host", "ip"), layout.address(host)) for host in hosts}}

    inventory = {
        "all": {
            "vars": {
                "ansible_user": USER,
                "ansible_ssh_common_args": f"-F {SSH_CONFIG}",
                "ansible_python_interpreter": f"{PYTHON}/bin/python" if PYTHON else "/usr/bin/python3",
                "throwaway_hosts": True,
                **({"ansible_ssh_timeout": EMULATED_SSH_TIMEOUT, "day2_restart_timeout": "900s"} if emulated else {}),
            },
            "children": {
                "kube_control_plane": group(layout.control_plane),
                "kube_node": group(layout.workers),
                "etcd": group(layout.systemd_etcd or layout.control_plane),
                "spare": group(layout.spares),
            },
        }
    }
    (INVENTORY / "group_vars").mkdir(parents=True, exist_ok=True)
    (INVENTORY / "hosts.yml").write_text(yaml.safe_dump(inventory, sort_keys=False))
    if layout.systemd_etcd:
        (INVENTORY / "group_vars/all.yml").write_text("etcd_deployment_type: host\netcd_events_cluster_enabled: true\n")
        (INVENTORY / "group_vars/k8s_cluster.yml").write_text(
            'kube_config_dir: /etc/kubernetes\nkube_cert_dir: "{{ kube_config_dir }}/ssl"\nremove_anonymous_access:'
            " true\n"
        )
