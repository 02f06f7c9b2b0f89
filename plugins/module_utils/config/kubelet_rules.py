"""The settings that a kubelet parses only once it has reached its runtime, which a trial start never does.

Each reason begins with the words of the kubelet's own error.
"""

from __future__ import annotations

from typing import Iterator

from ..errors import FormatError
from . import allocatable
from .args import Flags
from .eviction import thresholds
from .kubelet import EVICTION, value_in
from .quantities import quantity, share

_POLICIES = {"cpuManagerPolicy": ("none", "static"), "memoryManagerPolicy": ("None", "Static")}


def fatal_settings(settings: Flags) -> Iterator[str]:
    """Yield each reason why the kubelet would exit with these settings."""
    errors = list(filter(None, (_value_error(name, value_in(settings, name)) for name in settings)))
    yield from errors
    if errors:
        return
    for name in dict(thresholds(settings)):
        signal = name.partition("/")[2]
        if not share(value_in(settings, name), 100) and not value_in(settings, name).endswith("%"):
            yield f"eviction threshold {signal} must be positive. To turn {name} off, set it to 0%"
        elif name.startswith("evictionSoft/") and f"evictionSoftGracePeriod/{signal}" not in settings:
            yield (
                f"grace period must be specified for the soft eviction threshold {signal}. Give that signal a duration"
                " in evictionSoftGracePeriod"
            )
    if value_in(settings, "cpuManagerPolicy") == "static" and not allocatable.reserved(settings, allocatable.CPU):
        yield (
            "the static policy requires systemreserved.cpu + kubereserved.cpu to be greater than zero. Set one of"
            " those, or reservedSystemCPUs"
        )
    if value_in(settings, "memoryManagerPolicy") == "Static" and value_in(settings, "reservedMemory") in ("", "[]"):
        yield (
            "you should specify the system reserved memory. Set reservedMemory to the sum of kubeReserved,"
            " systemReserved and the hard eviction threshold"
        )


def _value_error(name: str, value: str) -> str | None:
    field = name.partition("/")[0]
    try:
        if field in ("kubeReserved", "systemReserved") or (field == "containerLogMaxSize" and value):
            quantity(value)
        elif field in (EVICTION, "evictionSoft", "evictionMinimumReclaim") and value:
            share(value, 100)
    except FormatError as error:
        return f'failed to parse quantity "{value}" for {name}: {error}'
    if value and value not in _POLICIES.get(field, [value]):
        return f'unknown policy: "{value}". Set {name} to {" or ".join(_POLICIES[field])}'
    return None
