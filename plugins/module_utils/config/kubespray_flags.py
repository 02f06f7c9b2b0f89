"""Kubespray's variables that stand for a flag. We compare them, and apply none: many come with files that it writes."""

from __future__ import annotations

import json
from typing import Any, Iterable, Mapping, NamedTuple

from .args import Flags, same
from .components import APISERVER, CONTROLLER_MANAGER, ETCD, ETCDS, LEASE_HOLDERS, SCHEDULER

_ALL_THREE = (APISERVER, *LEASE_HOLDERS)


class Source(NamedTuple):
    components: tuple[str, ...]
    flag: str
    # The variable is a switch for the flag's presence, not its value.
    switch: bool = False


def _of(components: tuple[str, ...], flags: Mapping[str, str], switch: bool = False) -> dict[str, Source]:
    return {variable: Source(components, flag, switch) for variable, flag in flags.items()}


# From the templates of its kubeadm configuration and etcd's env files, in Kubespray 2.32.
SOURCES = {
    **_of(
        ETCDS,
        {
            "etcd_quota_backend_bytes": "quota-backend-bytes",
            "etcd_heartbeat_interval": "heartbeat-interval",
            "etcd_election_timeout": "election-timeout",
            "etcd_compaction_retention": "auto-compaction-retention",
            "etcd_snapshot_count": "snapshot-count",
            "etcd_max_request_bytes": "max-request-bytes",
            "etcd_metrics": "metrics",
        },
    ),
    **_of((ETCD,), {"etcd_log_level": "log-level"}),
    **_of(
        _ALL_THREE,
        {
            "kube_profiling": "profiling",
            "tls_min_version": "tls-min-version",
            "tls_cipher_suites": "tls-cipher-suites",
            "kube_feature_gates": "feature-gates",
        },
    ),
    **_of(
        (APISERVER,),
        {
            "kube_apiserver_feature_gates": "feature-gates",
            "kube_apiserver_bind_address": "bind-address",
            "kube_apiserver_enable_admission_plugins": "enable-admission-plugins",
            "kube_apiserver_disable_admission_plugins": "disable-admission-plugins",
            "kube_apiserver_etcd_compaction_interval": "etcd-compaction-interval",
            "kube_apiserver_node_port_range": "service-node-port-range",
            "kube_apiserver_pod_eviction_not_ready_timeout_seconds": "default-not-ready-toleration-seconds",
            "kube_apiserver_pod_eviction_unreachable_timeout_seconds": "default-unreachable-toleration-seconds",
            "kube_apiserver_request_timeout": "request-timeout",
            "kube_api_aggregator_routing": "enable-aggregator-routing",
            "kube_api_runtime_config": "runtime-config",
            "kubelet_preferred_address_types": "kubelet-preferred-address-types",
            "event_ttl_duration": "event-ttl",
        },
    ),
    **_of(
        (APISERVER,),
        {
            "kubernetes_audit": "audit-log-path",
            "kubernetes_audit_webhook": "audit-webhook-config-file",
            "kube_encrypt_secret_data": "encryption-provider-config",
            "kube_webhook_token_auth": "authentication-token-webhook-config-file",
            "kube_apiserver_admission_control_config_file": "admission-control-config-file",
            "kube_apiserver_use_authentication_config_file": "authentication-config",
            "kube_apiserver_use_authorization_config_file": "authorization-config",
            "kube_apiserver_tracing": "tracing-config-file",
            "kubelet_rotate_server_certificates": "kubelet-certificate-authority",
        },
        switch=True,
    ),
    **_of(
        (CONTROLLER_MANAGER,),
        {
            "kube_controller_feature_gates": "feature-gates",
            "kube_controller_manager_bind_address": "bind-address",
            "kube_controller_manager_leader_elect_lease_duration": "leader-elect-lease-duration",
            "kube_controller_manager_leader_elect_renew_deadline": "leader-elect-renew-deadline",
            "kube_controller_node_monitor_grace_period": "node-monitor-grace-period",
            "kube_controller_node_monitor_period": "node-monitor-period",
            "kube_controller_terminated_pod_gc_threshold": "terminated-pod-gc-threshold",
        },
    ),
    **_of(
        (SCHEDULER,), {"kube_scheduler_feature_gates": "feature-gates", "kube_scheduler_bind_address": "bind-address"}
    ),
}


def differences_from(expected: Iterable[Mapping[str, Any]], component: str, flags: Flags) -> list[str]:
    """Return a warning for each Kubespray variable that the running flags contradict.

    Each entry of `expected` has a `variable`, its flag's `name`, its `value`, and `ours`, the day2 variable that would
    apply it.
    """
    warnings = []
    for entry in expected:
        variable, name, value, present = entry["variable"], entry["name"], entry["value"], flags.get(entry["name"])
        has = f"runs with --{name}={','.join(present)}" if present else f"runs without --{name}"
        upgrade = "run Kubespray's cluster.yml" + ("" if component in ETCDS else " with upgrade_cluster_setup=true")
        if variable == "kube_encrypt_secret_data" and present and not value:
            warnings.append(
                f"{variable} is false, but {component} {has}. Kubespray would drop that flag, and whatever is encrypted"
                " could no longer be read. If encryption is on, set the variable to true before Kubespray runs, and"
                " run day2.kubeadm.encryption with day2_encryption=enabled."
            )
        elif isinstance(value, bool) and value != bool(present):
            ours = "set day2_kubespray_audit, or " if value and variable.startswith("kubernetes_audit") else ""
            warnings.append(f"{variable} is {str(value).lower()}, but {component} {has}. To apply it, {ours}{upgrade}.")
        elif isinstance(value, str) and not same(name, present, [value]):
            warnings.append(
                f"{variable} is {value}, but {component} {has}. To apply it, put `{name}: {json.dumps(value)}` in"
                f" {entry['ours']}, or {upgrade}."
            )
    return warnings
