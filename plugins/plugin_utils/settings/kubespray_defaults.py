"""Defaults that only Kubespray's own roles define, and that inventories refer to. As of Kubespray 2.32."""

from __future__ import annotations

from typing import Any, Collection

_FIXED: dict[str, Any] = {
    "bin_dir": "/usr/local/bin",
    "cluster_name": "cluster.local",
    "dns_domain": "{{ cluster_name }}",
    "kube_config_dir": "/etc/kubernetes",
    "kube_cert_dir": "{{ kube_config_dir }}/ssl",
    "kube_cert_compat_dir": "/etc/kubernetes/pki",
    "kube_manifest_dir": "{{ kube_config_dir }}/manifests",
    "kube_token_dir": "{{ kube_config_dir }}/tokens",
    "kube_override_hostname": "{{ inventory_hostname }}",
    "kube_log_level": 2,
    "kube_apiserver_port": 6443,
    "kube_apiserver_bind_address": "::",
    "kube_apiserver_address": "{{ main_ip }}",
    "kube_apiserver_access_address": "{{ main_access_ip }}",
    "kube_service_addresses": "10.233.0.0/18",
    "kube_pods_subnet": "10.233.64.0/18",
    "remove_anonymous_access": False,
    "ipv4_stack": True,
    "main_ip": "{{ __day2_ip if ipv4_stack else __day2_ip6 }}",
    "main_access_ip": "{{ __day2_access_ip if ipv4_stack else __day2_access_ip6 }}",
    "etcd_address": "{{ main_ip }}",
    "etcd_access_address": "{{ main_access_ip }}",
    "etcd_events_access_address": "{{ main_access_ip }}",
    "etcd_config_dir": "/etc/ssl/etcd",
    "etcd_cert_dir": "{{ etcd_config_dir }}/ssl",
    "etcd_data_dir": "/var/lib/etcd",
    "etcd_events_data_dir": "/var/lib/etcd-events",
    "audit_log_path": "/var/log/audit/kube-apiserver-audit.log",
    "audit_log_maxage": 30,
    "audit_log_maxbackups": 10,
    "audit_log_maxsize": 100,
    "audit_log_hostpath": "/var/log/kubernetes/audit",
    "audit_log_mountpath": "{{ audit_log_path | dirname }}",
    "audit_policy_file": "{{ kube_config_dir }}/audit-policy/apiserver-audit-policy.yaml",
    "audit_policy_hostpath": "{{ audit_policy_file | dirname }}",
    "audit_policy_mountpath": "{{ audit_policy_hostpath }}",
    "audit_webhook_config_file": "{{ kube_config_dir }}/audit-policy/apiserver-audit-webhook-config.yaml",
}
ETCD_NAMES = ["etcd.kube-system.svc.{{ dns_domain }}", "etcd.kube-system.svc", "etcd.kube-system", "etcd"]


def defaults(defined: Collection[str]) -> dict[str, Any]:
    """Return Kubespray's defaults, given the names of the variables that the inventory defines.

    An address refers to facts only where the inventory has none, so that no facts are gathered needlessly.
    """
    found = dict(_FIXED)
    for suffix, family in (("", "ipv4"), ("6", "ipv6")):
        own = f"ip{suffix}" if f"ip{suffix}" in defined else f"ansible_facts.default_{family}.address"
        found[f"__day2_ip{suffix}"] = f"{{{{ {own} }}}}"
        found[f"__day2_access_ip{suffix}"] = (
            f"{{{{ {f'access_ip{suffix}' if f'access_ip{suffix}' in defined else own} }}}}"
        )
    if "ipv4_stack" not in defined:
        found.update(main_ip="{{ __day2_ip }}", main_access_ip="{{ __day2_access_ip }}")
    return found
