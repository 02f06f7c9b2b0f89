"""What is wanted of a host's kubelet."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Sequence

from ...module_utils.config import documents, kubelet
from ...module_utils.config.kubelet_fields import wanted_fields
from ...module_utils.config.secrets import texts
from ...module_utils.errors import Day2Error
from ...module_utils.records import Json
from .base import Settings, Source
from .given_files import absent_files
from .variables import Variables

CONFIG, SERVING, _EXTRA = "day2_kubelet_config", "day2_kubelet_serving", "kubelet_config_extra_args"
# The fields that Kubespray 2.32 always writes, or has a variable for. In its extra args they would stand twice.
_THEIRS = {
    "address": "kubelet_bind_address",
    "authentication/webhook/enabled": "kubelet_authentication_token_webhook",
    "cgroupDriver": "kubelet_cgroup_driver",
    "clusterDomain": "dns_domain",
    "containerLogMaxFiles": "kubelet_logfiles_max_nr",
    "containerLogMaxSize": "kubelet_logfiles_max_size",
    "cpuManagerPolicy": "kubelet_cpu_manager_policy",
    "eventRecordQPS": "kubelet_event_record_qps",
    "failCgroupV1": "kubelet_fail_cgroup_v1",
    "failSwapOn": "kubelet_fail_swap_on",
    "healthzBindAddress": "kubelet_healthz_bind_address",
    "healthzPort": "kubelet_healthz_port",
    "imageGCHighThresholdPercent": "kubelet_image_gc_high_threshold",
    "imageGCLowThresholdPercent": "kubelet_image_gc_low_threshold",
    "kubeletCgroups": "kubelet_kubelet_cgroups",
    "makeIPTablesUtilChains": "kubelet_make_iptables_util_chains",
    "maxParallelImagePulls": "kubelet_max_parallel_image_pulls",
    "maxPods": "kubelet_max_pods",
    "memorySwap/swapBehavior": "kubelet_swap_behavior",
    "nodeStatusUpdateFrequency": "kubelet_status_update_frequency",
    "podPidsLimit": "kubelet_pod_pids_limit",
    "protectKernelDefaults": "kubelet_protect_kernel_defaults",
    "readOnlyPort": "kube_read_only_port",
    "resolvConf": "kube_resolv_conf",
    "rotateCertificates": "kubelet_rotate_certificates",
    "seccompDefault": "kubelet_seccomp_default",
    "serverTLSBootstrap": "kubelet_rotate_server_certificates",
    "shutdownGracePeriod": "kubelet_shutdown_grace_period",
    "shutdownGracePeriodCriticalPods": "kubelet_shutdown_grace_period_critical_pods",
    "streamingConnectionIdleTimeout": "kubelet_streaming_connection_idle_timeout",
    "tlsCipherSuites": "tls_cipher_suites",
    "tlsMinVersion": "tls_min_version",
    "topologyManagerPolicy": "kubelet_topology_manager_policy",
    "topologyManagerScope": "kubelet_topology_manager_scope",
    **{
        f"{scope}Reserved/{what}": f"{scope}_{what.replace('-', '_')}_reserved"
        for scope in ("kube", "system")
        for what in ("cpu", "memory", "ephemeral-storage", "pid")
    },
}
_DERIVED = ("authentication", "authorization", "clusterDNS", "containerRuntimeEndpoint", "staticPodPath")


@dataclass(frozen=True)
class Kubelet(Settings):
    # As the host takes it: the `fields`, whether it `serves` under the cluster's CA, and the `files` that fields name.
    desired: Json
    # What a Kubespray inventory lacks of it, as YAML.
    kubespray_lines: str = ""

    @classmethod
    def read(cls, source: Source) -> Kubelet | None:
        variables = source.variables
        if source.host not in source.inventory.nodes:
            return None
        names_files = any(each.startswith("/") for each in texts(variables.raw(CONFIG)))
        desired = desired_config(variables, source.wanted.files if names_files else [])
        source.secrets.learn(desired)
        if not desired or not source.is_kubespray:
            return cls(desired) if desired else None
        desired["unkept"] = unkept_by_kubespray(variables, desired["fields"])
        return cls(desired, source.secrets.mask(for_kubespray(variables, desired["fields"])))


@dataclass(frozen=True)
class KubeletFields(Settings):
    """The fields that the inventory names. Unlike `Kubelet`, a node has these settings even if there are none."""

    names: list[str]

    @classmethod
    def read(cls, source: Source) -> KubeletFields | None:
        if source.host not in source.inventory.nodes:
            return None
        return cls(list(desired_config(source.variables, []).get("fields", {})))


@dataclass(frozen=True)
class AbsentFiles(Settings):
    """The paths in day2_files that a node is not to have."""

    paths: list[str]

    @classmethod
    def read(cls, source: Source) -> AbsentFiles | None:
        paths = absent_files(source.variables) if source.host in source.inventory.nodes else []
        return cls(paths) if paths else None


def serves(variables: Variables) -> bool:
    return bool(variables.text(SERVING) and variables.choice(SERVING, ("cluster",)))


def desired_config(variables: Variables, files: Sequence[Json]) -> Json:
    """Return what is wanted of a kubelet, or nothing. A node gets only the files that its fields name."""
    overrides = variables.names("day2_allow_unsafe_flags")
    fields, is_served = wanted_fields(variables.mapping(CONFIG), CONFIG, overrides), serves(variables)
    if is_served and fields.setdefault("serverTLSBootstrap", True) is not True:
        raise Day2Error(f"{SERVING} needs serverTLSBootstrap, which {CONFIG} turns off. Keep one.")
    named = [each for each in files if each["path"] in fields.values()]
    return {"fields": fields, "serves": is_served, "insist": overrides, "files": named} if fields else {}


def for_kubespray(variables: Variables, fields: Json) -> str:
    """Return what its inventory lacks of these, as YAML."""
    lacking, remarks = _lacking(variables, fields)
    return (documents.dump(lacking) if lacking else "") + "".join(remarks)


def unkept_by_kubespray(variables: Variables, fields: Json) -> dict[str, str]:
    """Return the fields that its next run would take back, each with the variable that would keep it."""
    return {name: variable for name in fields for variable in _lacking(variables, {name: fields[name]})[0]}


def _lacking(variables: Variables, fields: Json) -> tuple[Json, list[str]]:
    """Return the variables that its inventory must have and has not, and comments on the fields that have none."""
    lines: dict[str, Any] = {}
    remarks = []
    for name, value in fields.items():
        if value is None:
            continue
        field, _, key = name.partition("/")
        if name in _THEIRS:
            lines[_THEIRS[name]] = value
        elif field == kubelet.EVICTION:
            lines.setdefault("eviction_hard", dict(variables.mapping("eviction_hard") or kubelet.EVICTION_DEFAULTS))
            lines["eviction_hard"][key] = value
        elif field == "featureGates":
            gates = variables.names("kubelet_feature_gates") or variables.names("kube_feature_gates")
            others = (each for each in lines.get("kubelet_feature_gates", gates) if not each.startswith(f"{key}="))
            lines["kubelet_feature_gates"] = [*others, f"{key}={str(value).lower()}"]
        elif field in _DERIVED:
            remarks.append(f"# Kubespray writes {name} itself, and has no variable of its own for it.\n")
        else:
            extra = lines.get(_EXTRA, dict(variables.mapping(_EXTRA)))
            lines[_EXTRA] = documents.merged(extra, kubelet.nested({name: [kubelet.text_of(value)]}))
    return {name: value for name, value in lines.items() if not _is_alike(variables.raw(name), value)}, remarks


def _is_alike(theirs: Any, ours: Any) -> bool:
    """Kubespray's templates write a number and its text alike."""
    if isinstance(theirs, dict) and isinstance(ours, dict):
        return set(theirs) == set(ours) and all(_is_alike(theirs[key], ours[key]) for key in ours)
    return bool(theirs == ours or str(theirs) == str(ours))
