"""A KubeletConfiguration as flat settings, such as evictionHard/memory.available, to compare and change like flags."""

from __future__ import annotations

import contextlib
import json
import re
from typing import Any, Collection, Iterator, Mapping

from ..errors import FormatError
from ..records import Json
from . import documents
from .args import Flags, Wanted, items, last, same
from .flag_changes import differences
from .quantities import quantity

KUBEADMS_FILE = "/var/lib/kubelet/config.yaml"
EVICTION = "evictionHard"
# These defaults apply only while the file names no signal at all.
EVICTION_DEFAULTS = {
    "memory.available": "100Mi",
    "nodefs.available": "10%",
    "nodefs.inodesFree": "5%",
    "imagefs.available": "15%",
    "imagefs.inodesFree": "5%",
}
_NEED_DRAIN = (
    *("cgroupDriver", "cgroupRoot", "cgroupsPerQOS", "reservedSystemCPUs", "reservedMemory"),
    *("cpuManagerPolicy", "memoryManagerPolicy", "topologyManager"),
)
_RESERVATIONS = ("kubeReserved/", "systemReserved/", f"{EVICTION}/memory")
# The defaults of the fields that are dangerous to change. To write one out changes nothing.
_UNSET = {
    "cgroupDriver": "cgroupfs",
    "cgroupsPerQOS": "true",
    "cpuManagerPolicy": "none",
    "memoryManagerPolicy": "None",
    "podLogsDir": "/var/log/pods",
    "topologyManagerPolicy": "none",
    "topologyManagerScope": "container",
}
_ZEROS = ("0", "0s", "", "[]")
# In these fields a zero is a value of its own. In all others the kubelet puts its default in the place of one.
_ZERO_COUNTS = (
    *("containerLogMaxFiles", "containerLogMaxWorkers", "containerLogMonitorInterval", "cpuCFSQuotaPeriod"),
    *("crashLoopBackOff", "enforceNodeAllocatable", "eventRecordQPS", EVICTION, "evictionSoft", "healthzPort"),
    *("imageGC", "iptables", "kubeAPIQPS", "maxParallelImagePulls", "nodeStatusMaxImages", "oomScoreAdj"),
    *("podPidsLimit", "registryPullQPS", "resolvConf"),
)
# This field takes a duration, or a number of nanoseconds.
FLUSH_FREQUENCY = "logging/flushFrequency"
# The values of these fields may be credentials.
URL_HEADERS = "staticPodURLHeader/"
# The flags that decide which pods the kubelet keeps, with their fields.
_MAP_FLAGS = {
    "kube-reserved": "kubeReserved",
    "system-reserved": "systemReserved",
    "eviction-hard": EVICTION,
    "eviction-soft": "evictionSoft",
}
_SINGLE_FLAGS = {
    "max-pods": "maxPods",
    "pods-per-core": "podsPerCore",
    "reserved-cpus": "reservedSystemCPUs",
    "cgroups-per-qos": "cgroupsPerQOS",
    "cgroup-root": "cgroupRoot",
    "enforce-node-allocatable": "enforceNodeAllocatable",
    "cpu-manager-policy": "cpuManagerPolicy",
    "memory-manager-policy": "memoryManagerPolicy",
}


def load(data: bytes | str) -> Json:
    """Read a configuration as the kubelet does: only its first document, and of a repeated key the last value."""
    found = documents.load_all(data, last_wins=True)
    if not found or not isinstance(found[0], dict):
        raise FormatError("it is not a KubeletConfiguration" if found else "it is empty")
    return found[0]


def text_of(value: Any) -> str:
    """Return a value as a setting's text: JSON, except for a string that would not be read as another type."""
    return value if isinstance(value, str) and value_of(value) == value else json.dumps(value, sort_keys=True)


def value_of(text: str) -> Any:
    """Return the value that `text_of` has encoded."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def value_in(settings: Flags, name: str) -> str:
    """Return a field's value without the quotes that `text_of` may have given it. It is empty if it is not set."""
    text = last(settings, name)
    value = value_of(text)
    return value if isinstance(value, str) else text


def means_default(name: str, text: str | None) -> bool:
    """Return whether the kubelet takes its default for this value, as it does for the zeros that kubeadm writes."""
    return text is None or (not name.startswith(_ZERO_COUNTS) and any(_is_alike(name, text, zero) for zero in _ZEROS))


def same_value(name: str, one: str | None, other: str | None) -> bool:
    """Return whether two spellings of a field mean the same to the kubelet. None is a field that is not set."""
    if means_default(name, one) and means_default(name, other):
        return True
    return one is not None and other is not None and _is_alike(name, one, other)


def with_flags(settings: Flags, flags: Flags) -> Flags:
    """Lay a kubelet's flags over its settings, as far as they bear on its pods. A flag replaces a whole map."""
    result = {**settings, **{name: [last(flags, flag)] for flag, name in _SINGLE_FLAGS.items() if flag in flags}}
    for flag, field in _MAP_FLAGS.items():
        if flag not in flags:
            continue
        result = {name: values for name, values in result.items() if not name.startswith(f"{field}/")}
        pairs = (each.replace("<", "=").partition("=") for each in items(flags, flag))
        result.update({f"{field}/{key.strip()}": [value.strip()] for key, _, value in pairs})
    return result


def as_written(config: Json) -> Flags:
    """Flatten a configuration into settings, with no defaults added."""
    return {name: [text_of(value)] for name, value in _leaves(config, "")}


def settings_of(config: Json) -> Flags:
    """Flatten a configuration into settings, with the default eviction thresholds where the kubelet adds them."""
    signals = config.get(EVICTION)
    if signals is None or config.get("mergeDefaultEvictionSettings"):
        config = documents.merged({EVICTION: EVICTION_DEFAULTS}, {**config, EVICTION: signals or {}})
    return as_written(config)


def nested(settings: Mapping[str, list[str] | None]) -> Json:
    """Turn flat settings into a JSON merge patch."""
    patch: Json = {}
    for name, values in settings.items():
        *outer, key = name.split("/")
        place = patch
        for each in outer:
            place = place.setdefault(each, {})
        place[key] = value_of(values[0]) if values else None
    return patch


def changed(config: Json, changes: Wanted) -> Json:
    """Return the configuration with the changes applied. A map that the changes leave empty is removed.

    One eviction threshold in a file turns the other defaults off, so a change to one writes them all.
    """
    patch = nested(changes)
    signals = {name: each for name, each in settings_of(config).items() if name.startswith(f"{EVICTION}/")}
    result = documents.merged(documents.merged(config, nested(signals)) if EVICTION in patch else config, patch)
    if EVICTION in patch and result[EVICTION] == EVICTION_DEFAULTS:
        del result[EVICTION]
    return {key: value for key, value in result.items() if key not in patch or key == EVICTION or value != {}}


def need_drain(before: Flags, after: Flags) -> list[str]:
    """List the changes that running pods do not survive, or that void the CPUs and memory assigned to them."""
    policies = (value_in(after, name).lower() for name in ("cpuManagerPolicy", "memoryManagerPolicy"))
    fields = (*_NEED_DRAIN, *_RESERVATIONS) if "static" in policies else _NEED_DRAIN
    return [name for name in real_changes(before, after) if name.startswith(fields)]


def wants_drain(fields: Collection[str], overridden: Collection[str]) -> bool:
    """Say whether to drain for these results of `need_drain`. Overriding one of them does without the drain."""
    return bool(fields) and not {name.partition("/")[0] for name in fields} & set(overridden)


def real_changes(before: Flags, after: Flags) -> Wanted:
    """Return the differences, without those that only spell out a default or leave one out."""
    unset = {name: [value] for name, value in _UNSET.items()}
    given = ({name: each for name, each in one.items() if not means_default(name, each[0])} for one in (before, after))
    return differences(*({**unset, **each} for each in given))


def not_in_effect(wanted: Mapping[str, str], running: Json) -> list[str]:
    """Describe each desired field that the running kubelet does not have.

    `running` is what /configz gives, which fills in defaults, may mask headers, and leaves out what is zero.
    """
    live = {name: values[0] for name, values in as_written(running).items()}
    return [
        f"{name} is {live.get(name, 'unknown to it')}, not {text}"
        for name, text in wanted.items()
        if not (means_default(name, text) or name.startswith(URL_HEADERS))
        and not (_is_alike(name, live[name], text) if name in live else text in (*_ZEROS, "false"))
    ]


def _is_alike(name: str, one: str, other: str) -> bool:
    if name == FLUSH_FREQUENCY:
        one, other = (re.sub("^([0-9]+)$", r"\1ns", each) for each in (one, other))
    if name.endswith("/infoBufferSize"):
        with contextlib.suppress(FormatError):  # a value that is not a quantity is compared as text
            return quantity(value_of(one)) == quantity(value_of(other))
    return same(name, [one], [other])


def _leaves(part: Json, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in part.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}/")
        elif value is not None:
            yield f"{prefix}{key}", value
