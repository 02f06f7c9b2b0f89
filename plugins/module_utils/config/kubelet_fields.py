"""The fields of a KubeletConfiguration, as of Kubernetes 1.37, and what an operator may write for each."""

from __future__ import annotations

import difflib
import re
from typing import Any, Collection, Iterator, Mapping

from ..errors import Day2Error
from .durations import go_duration
from .flag_rules import how_to_override
from .kubelet import FLUSH_FREQUENCY

# A field within another follows a slash. A star stands for any key.
_NAMES = {
    "true or false": """
        authentication/anonymous/enabled authentication/webhook/enabled cgroupsPerQOS cpuCFSQuota
        enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler enableDebuggingHandlers
        enableProfilingHandler enableServer enableSystemLogHandler enableSystemLogQuery failCgroupV1 failSwapOn
        featureGates/* kernelMemcgNotification localStorageCapacityIsolation
        logging/options/json/splitStream logging/options/text/splitStream makeIPTablesUtilChains
        mergeDefaultEvictionSettings protectKernelDefaults registerNode rotateCertificates runOnce seccompDefault
        serializeImagePulls serverTLSBootstrap singleProcessOOMKill""",
    "a whole number": """
        containerLogMaxFiles containerLogMaxWorkers eventBurst eventRecordQPS evictionMaxPodGracePeriod healthzPort
        imageGCHighThresholdPercent imageGCLowThresholdPercent iptablesDropBit iptablesMasqueradeBit kubeAPIBurst
        kubeAPIQPS logging/verbosity maxOpenFiles maxParallelImagePulls maxPods nodeLeaseDurationSeconds
        nodeStatusMaxImages oomScoreAdj podPidsLimit podsPerCore port readOnlyPort registryBurst registryPullQPS
        tracing/samplingRatePerMillion userNamespaces/idsPerPod""",
    "a number": "memoryThrottlingFactor",
    "a duration such as 30s, 5m or 4h": """
        authentication/webhook/cacheTTL authorization/webhook/cacheAuthorizedTTL
        authorization/webhook/cacheUnauthorizedTTL containerLogMonitorInterval cpuCFSQuotaPeriod
        cpuManagerReconcilePeriod crashLoopBackOff/maxContainerRestartPeriod evictionPressureTransitionPeriod
        evictionSoftGracePeriod/* fileCheckFrequency httpCheckFrequency imageMaximumGCAge imageMinimumGCAge
        logging/flushFrequency nodeStatusReportFrequency nodeStatusUpdateFrequency runtimeRequestTimeout
        shutdownGracePeriod shutdownGracePeriodCriticalPods streamingConnectionIdleTimeout syncFrequency
        volumeStatsAggPeriod""",
    "text": """
        address authentication/x509/clientCAFile authorization/mode cgroupDriver cgroupRoot clusterDomain
        configMapAndSecretChangeDetectionStrategy containerLogMaxSize containerRuntimeEndpoint contentType
        cpuManagerPolicy cpuManagerPolicyOptions/* defaultPodSysctls/* evictionHard/* evictionMinimumReclaim/*
        evictionSoft/* hairpinMode healthzBindAddress imagePullCredentialsVerificationPolicy imageServiceEndpoint
        kubeReserved/* kubeReservedCgroup kubeletCgroups logging/format logging/options/json/infoBufferSize
        logging/options/text/infoBufferSize memoryManagerPolicy memoryReservationPolicy
        memorySwap/swapBehavior podCIDR podLogsDir providerID qosReserved/* reservedSystemCPUs resolvConf
        showHiddenMetricsForVersion staticPodPath staticPodURL systemCgroups systemReserved/* systemReservedCgroup
        tlsCertFile tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy topologyManagerPolicyOptions/*
        topologyManagerScope tracing/endpoint volumePluginDir""",
    "a list": """
        allowedUnsafeSysctls clusterDNS enforceNodeAllocatable logging/vmodule preloadedImagesVerificationAllowlist
        registerWithTaints reservedMemory shutdownGracePeriodByPodPriority staticPodURLHeader/* tlsCipherSuites
        tlsCurvePreferences""",
}
_SWITCH, _WHOLE, _NUMBER, _DURATION, _TEXT, _LIST = _NAMES
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_MAPS = {name.rsplit("/", cuts)[0] for name in _KINDS for cuts in range(1, name.count("/") + 1)}
_FILE_SYSTEMS = (f"{each}fs.{what}" for each in ("node", "image", "container") for what in ("available", "inodesFree"))
_SIGNALS = ("memory.available", "allocatableMemory.available", "pid.available", *_FILE_SYSTEMS)
_KEYS = {"evict": _SIGNALS, "Reserved": ("cpu", "memory", "ephemeral-storage", "pid")}
# These come with a configuration that is pasted from kubeadm, and are ignored. kubeadm fills in each node's runtime.
_HEAD = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "containerRuntimeEndpoint": ""}
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def wanted_fields(given: Mapping[str, Any], what: str, overrides: Collection[str]) -> dict[str, Any]:
    """Validate and flatten a user's fields, and give each value the type that the kubelet takes.

    None undoes our change of a field, or of a whole map.
    """
    own = {key: value for key, value in given.items() if key not in _HEAD or value != _HEAD[key]}
    return dict(_fields(own, "", what, overrides))


def _fields(given: Mapping[str, Any], prefix: str, what: str, overrides: Collection[str]) -> Iterator[tuple[str, Any]]:
    for key, value in given.items():
        name = f"{prefix}{key}"
        kind = _KINDS.get(name) or _KINDS.get(f"{prefix}*")
        keys = next((keys for word, keys in _KEYS.items() if word in prefix), [key])
        if "/" in str(key) or not key:
            raise Day2Error(f"{what} has the key {key!r}. Write a field within another as a map.")
        if not (kind and key in keys) and name not in _MAPS and name.partition("/")[0] not in overrides:
            known = [*_KINDS, *_MAPS, *(f"{prefix}{each}" for each in keys if each != key)]
            by_case = {each.lower(): each for each in known}
            near = difflib.get_close_matches(name.lower().replace("-", "").replace("_", ""), by_case, 1, 0.8)
            advice = f"Write {by_case[near[0]]}" if near else how_to_override(name.partition("/")[0])
            raise Day2Error(f"{what} has {name}, which the kubelet does not know, and would ignore. {advice}.")
        if isinstance(value, Mapping) and not kind:
            yield from _fields(value, f"{name}/", what, overrides)
        elif name == FLUSH_FREQUENCY and re.fullmatch("[0-9]{1,18}", str(value)):
            yield name, int(value)
        else:
            yield name, value if value is None else _typed(value, "a map" if name in _MAPS else kind, f"{what}: {name}")


def _typed(value: Any, kind: str | None, what: str) -> Any:
    """Convert a value to its field's type. A template gives text, and YAML may make a number of what must be text."""
    text = str(value).lower() if isinstance(value, bool) else str(value).strip()
    if not kind or (kind == _LIST and isinstance(value, list)):
        return value
    if kind == _SWITCH and text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if kind == _WHOLE and re.fullmatch("-?[0-9]{1,18}", text):
        return int(text)
    if kind == _NUMBER and re.fullmatch(r"[0-9]{0,9}\.?[0-9]{1,9}", text):
        return float(text)
    if kind == _DURATION and (text == "0" or go_duration(text) is not None):
        return "0s" if text == "0" else text
    if kind == _TEXT and not isinstance(value, (list, Mapping)):
        return text
    raise Day2Error(f"{what} is {value!r:.60}. Set it to {kind}.")
