"""A KubeletConfiguration as single settings, which can be compared and changed like flags."""

from __future__ import annotations

import json
from typing import Any, Iterator, Mapping

from ..records import Json
from . import documents
from .args import Flags, Wanted, same
from .flag_changes import differences

EVICTION = "evictionHard"
# They hold only while the file names no signal at all.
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
_UNSET = {"cpuManagerPolicy": "none", "memoryManagerPolicy": "None", "topologyManagerPolicy": "none"}
_ZEROS = ("false", "0", "0s", "", "[]")


def text_of(value: Any) -> str:
    """Text stays as it is, unless it would read as another type."""
    return value if isinstance(value, str) and value_of(value) == value else json.dumps(value, sort_keys=True)


def value_of(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def as_written(config: Json) -> Flags:
    return {name: [text_of(value)] for name, value in _leaves(config, "")}


def settings_of(config: Json) -> Flags:
    """With the signals that the kubelet fills in."""
    signals = config.get(EVICTION)
    if signals is None or config.get("mergeDefaultEvictionSettings"):
        config = documents.merged({EVICTION: EVICTION_DEFAULTS}, {**config, EVICTION: signals or {}})
    return as_written(config)


def nested(settings: Mapping[str, list[str] | None]) -> Json:
    """As a merge patch."""
    patch: Json = {}
    for name, values in settings.items():
        *outer, key = name.split("/")
        place = patch
        for each in outer:
            place = place.setdefault(each, {})
        place[key] = value_of(values[0]) if values else None
    return patch


def changed(config: Json, changes: Wanted) -> Json:
    """One signal in a file turns all others off, so then all are written. A map that this empties goes."""
    patch = nested(changes)
    signals = {name: each for name, each in settings_of(config).items() if name.startswith(f"{EVICTION}/")}
    result = documents.merged(documents.merged(config, nested(signals)) if EVICTION in patch else config, patch)
    if EVICTION in patch and result[EVICTION] == EVICTION_DEFAULTS:
        del result[EVICTION]
    return {key: value for key, value in result.items() if key not in patch or key == EVICTION or value != {}}


def need_drain(before: Flags, after: Flags) -> list[str]:
    """The changes that running pods do not survive, or that void the CPUs and memory that they have been given."""
    old, new = ({**{name: [value] for name, value in _UNSET.items()}, **each} for each in (before, after))
    is_static = ["static"] in (new["cpuManagerPolicy"], [new["memoryManagerPolicy"][0].lower()])
    return [name for name in differences(old, new) if name.startswith(_NEED_DRAIN + _RESERVATIONS * is_static)]


def not_in_effect(wanted: Mapping[str, str], running: Json) -> list[str]:
    """`running` is what /configz gives. It leaves out what is zero."""
    live = {name: values[0] for name, values in as_written(running).items()}
    return [
        f"{name} is {live.get(name, 'unknown to it')}, not {text}"
        for name, text in wanted.items()
        if not (same(name, [live[name]], [text]) if name in live else text in _ZEROS)
    ]


def _leaves(part: Json, above: str) -> Iterator[tuple[str, Any]]:
    for key, value in part.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{above}{key}/")
        elif value is not None:
            yield f"{above}{key}", value
