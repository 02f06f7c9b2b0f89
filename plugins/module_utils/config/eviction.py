"""A kubelet's eviction thresholds, against what its node has free."""

from __future__ import annotations

from fractions import Fraction
from typing import Iterator, NamedTuple

from ..errors import FormatError
from .args import Flags
from .kubelet import EVICTION, value_in
from .quantities import as_bytes, share

MEMORY, PODS_MEMORY, PIDS = "memory.available", "allocatableMemory.available", "pid.available"
# Each of these values turns a threshold off.
_OFF = ("", "0%", "100%")


class Level(NamedTuple):
    """How much of an eviction signal's resource is free, and how much there is in all."""

    free: int
    whole: int


def thresholds(settings: Flags) -> Iterator[tuple[str, str]]:
    """Yield each threshold that is on, with a signal that it applies to.

    Where the pods' cgroup has a limit, a threshold for the node's memory holds within that limit too.
    """
    has_cgroup = value_in(settings, "cgroupsPerQOS") != "false"
    limits_pods = has_cgroup and "pods" in (value_in(settings, "enforceNodeAllocatable") or "pods")
    for name in settings:
        field, _, signal = name.partition("/")
        if field not in (EVICTION, "evictionSoft") or value_in(settings, name) in _OFF:
            continue
        if signal != PODS_MEMORY or has_cgroup:
            yield name, signal
        if signal == MEMORY and field == EVICTION and limits_pods:
            yield name, PODS_MEMORY


def threshold(settings: Flags, name: str, whole: Fraction | int) -> Fraction:
    """Return the amount below which the kubelet evicts. It is zero if that threshold is off."""
    value = value_in(settings, name)
    try:
        return Fraction() if value in _OFF else share(value, whole)
    except FormatError as error:
        raise FormatError(f"{name} cannot be used: {error}") from None


def crossing(name: str, signal: str, level: Level, before: Flags, after: Flags) -> str | None:
    """Say why the kubelet would evict pods, or return None. Lowering a threshold that is crossed only helps."""
    limit = threshold(after, name, level.whole)
    if level.free >= limit or limit < threshold(before, name, level.whole):
        return None
    unit = "process ids" if signal == PIDS else "inodes" if signal.endswith("inodesFree") else ""
    free = f"{level.free} {unit}" if unit else as_bytes(max(level.free, 0))
    where = " within what is not reserved" if signal == PODS_MEMORY else ""
    when = "at once" if name.startswith(EVICTION) else "after its grace period"
    return f"{name} is {value_in(after, name)}, and only {free} are free{where}, so it would evict pods {when}"
