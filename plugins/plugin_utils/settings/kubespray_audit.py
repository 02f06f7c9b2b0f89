"""The flags, mounts and files that Kubespray 2.32 makes of kubernetes_audit and its companions."""

from __future__ import annotations

import posixpath
from typing import Any, NamedTuple

from ...module_utils.config import documents
from ...module_utils.errors import Day2Error, FormatError
from ...module_utils.records import Json
from .given_files import file_entry
from .variables import Variables

_MODE = 0o640
_LOG_LIMITS = {"maxage": ("maxage", "30"), "maxbackup": ("maxbackups", "10"), "maxsize": ("maxsize", "100")}
_KNOWN_GROUPS = (
    *("", "admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io", "apps"),
    *("authentication.k8s.io", "authorization.k8s.io", "autoscaling", "batch", "certificates.k8s.io", "extensions"),
    *("metrics.k8s.io", "networking.k8s.io", "policy", "rbac.authorization.k8s.io", "settings.k8s.io"),
    "storage.k8s.io",
)


class Audit(NamedTuple):
    args: dict[str, str]
    volumes: list[Json]
    files: list[Json]


def audit(variables: Variables) -> Audit:
    """Return the audit flags, volumes and files. All are empty unless day2_kubespray_audit is set."""
    found, text = Audit({}, [], []), variables.text
    if not variables.flag("day2_kubespray_audit"):
        return found
    to_log, to_webhook = variables.flag("kubernetes_audit"), variables.flag("kubernetes_audit_webhook")
    if not to_log and not to_webhook:
        raise Day2Error("day2_kubespray_audit needs kubernetes_audit or kubernetes_audit_webhook. Set one to true.")
    folder = text("kube_config_dir", "/etc/kubernetes") + "/audit-policy"
    policy = text("audit_policy_file", f"{folder}/apiserver-audit-policy.yaml")
    log = text("audit_log_path", "/var/log/audit/kube-apiserver-audit.log")
    found.args["audit-policy-file"] = policy
    found.files.append(_file(policy, {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": _rules(variables)}))
    host_path = text("audit_policy_hostpath", posixpath.dirname(policy))
    found.volumes.append(_volume(variables, "policy", "audit-policy", host_path, host_path))
    if log != "-":
        host_path = text("audit_log_hostpath", "/var/log/kubernetes/audit")
        found.volumes.append(_volume(variables, "log", "audit-logs", host_path, posixpath.dirname(log)))
    if to_log:
        found.args["audit-log-path"] = log
        for flag, (name, default) in _LOG_LIMITS.items():
            found.args[f"audit-log-{flag}"] = text(f"audit_log_{name}", default)
    if to_webhook:
        _add_webhook(
            found, variables, text("audit_webhook_config_file", f"{folder}/apiserver-audit-webhook-config.yaml")
        )
    return found


def _add_webhook(found: Audit, variables: Variables, path: str) -> None:
    mode = variables.text("audit_webhook_mode", "batch")
    found.args.update({"audit-webhook-config-file": path, "audit-webhook-mode": mode})
    if mode == "batch":
        found.args["audit-webhook-batch-max-size"] = variables.text("audit_webhook_batch_max_size", "100")
        found.args["audit-webhook-batch-max-wait"] = variables.text("audit_webhook_batch_max_wait", "1s")
    more = {key: str(value) for key, value in variables.mapping("audit_webhook_server_extra_args").items()}
    sink = {"server": variables.text("audit_webhook_server_url", "https://audit.app"), **more}
    context = "default-context"
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "auditsink", "cluster": sink}],
        "contexts": [{"name": context, "context": {"cluster": "auditsink", "user": ""}}],
        "current-context": context,
        "preferences": {},
        "users": [],
    }
    found.files.append(_file(path, config))


def _file(path: str, document: Json) -> Json:
    return file_entry(path, documents.dump(document), _MODE)


def _volume(variables: Variables, kind: str, name: str, host_path: str, mount_path: str) -> Json:
    mount_path = variables.text(f"audit_{kind}_mountpath", mount_path)
    return {"name": variables.text(f"audit_{kind}_name", name), "hostPath": host_path, "mountPath": mount_path}


def _rules(variables: Variables) -> Any:
    name = "audit_policy_custom_rules"
    try:
        custom = documents.load_all(variables.text(name))
    except FormatError as error:
        raise Day2Error(f"{name} cannot be used: {error}. Nothing was changed.") from None
    return custom[0] if custom else _default_rules()


def _default_rules() -> list[Json]:
    """Return Kubespray's default audit rules. With other rules, the two tools would keep replacing the file."""

    def core(*names: str) -> list[Json]:
        return [{"group": "", "resources": list(names)}]

    manager, system, get = "system:kube-controller-manager", ["kube-system"], ["get"]
    nodes = core("nodes", "nodes/status")
    leaders = [manager, "system:kube-scheduler", "system:serviceaccount:kube-system:endpoint-controller"]
    namespaces = core("namespaces", "namespaces/status", "namespaces/finalize")
    unlogged: list[Json] = [
        {
            "users": ["system:kube-proxy"],
            "verbs": ["watch"],
            "resources": core("endpoints", "services", "services/status"),
        },
        {"users": ["system:unsecured"], "namespaces": system, "verbs": get, "resources": core("configmaps")},
        {"users": ["kubelet"], "verbs": get, "resources": nodes},
        {"userGroups": ["system:nodes"], "verbs": get, "resources": nodes},
        {"users": leaders, "verbs": ["get", "update"], "namespaces": system, "resources": core("endpoints")},
        {"users": ["system:apiserver"], "verbs": get, "resources": namespaces},
        {"users": [manager], "verbs": ["get", "list"], "resources": [{"group": "metrics.k8s.io"}]},
        {"nonResourceURLs": ["/healthz*", "/version", "/swagger*"]},
        {"resources": core("events")},
    ]
    reviews = {"group": "authentication.k8s.io", "resources": ["tokenreviews"]}
    known = [{"group": group} for group in _KNOWN_GROUPS]
    logged: list[Json] = [
        {"level": "Metadata", "resources": [*core("secrets", "configmaps", "serviceaccounts/token"), reviews]},
        {"level": "Request", "verbs": ["get", "list", "watch"], "resources": known},
        {"level": "RequestResponse", "resources": known},
        {"level": "Metadata"},
    ]
    return [
        *({"level": "None", **rule} for rule in unlogged),
        *({**rule, "omitStages": ["RequestReceived"]} for rule in logged),
    ]
