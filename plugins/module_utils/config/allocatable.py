"""Compare what a kubelet's settings leave for pods with what they request. A new kubelet ends pods that do not fit."""

from __future__ import annotations

from fractions import Fraction
from typing import Dict, Iterable, Iterator, Mapping

from ..errors import FormatError
from ..records import Json
from .args import Flags
from .eviction import threshold
from .kubelet import EVICTION, value_in
from .quantities import as_bytes, quantity

CPU, MEMORY, STORAGE, PODS = "cpu", "memory", "ephemeral-storage", "pods"
Amounts = Dict[str, Fraction]
# For each resource, the fields that decide how much of it pods may have.
FIELDS = {
    CPU: ("kubeReserved/cpu", "systemReserved/cpu", "reservedSystemCPUs"),
    MEMORY: ("kubeReserved/memory", "systemReserved/memory", f"{EVICTION}/memory.available"),
    STORAGE: (f"kubeReserved/{STORAGE}", f"systemReserved/{STORAGE}", f"{EVICTION}/nodefs.available"),
    PODS: ("maxPods", "podsPerCore"),
}
_DEFAULT_MAX_PODS = 110


def allocatable(settings: Flags, capacity: Mapping[str, str]) -> Amounts:
    """Return what the node offers to pods. `capacity` is from its status."""
    whole = {name: quantity(text) for name, text in capacity.items()}
    left = {name: whole[name] - reserved(settings, name) for name in (CPU, MEMORY, STORAGE) if name in whole}
    for name in {MEMORY, STORAGE} & set(left):
        left[name] -= threshold(settings, FIELDS[name][-1], whole[name])
    left[MEMORY] -= sum(amount for name, amount in whole.items() if name.startswith("hugepages-"))
    most, per_core = _amount(settings, "maxPods") or Fraction(_DEFAULT_MAX_PODS), _amount(settings, "podsPerCore")
    return {**left, PODS: min(most, per_core * whole[CPU]) if per_core else most}


def reserved(settings: Flags, resource: str) -> Fraction:
    """Return what is kept for the system and the kubelet. A list of CPUs replaces the amounts."""
    cpus = value_in(settings, "reservedSystemCPUs") if resource == CPU else ""
    if cpus:
        return Fraction(_cpu_count(cpus))
    return _amount(settings, f"kubeReserved/{resource}") + _amount(settings, f"systemReserved/{resource}")


def requested(pods: Iterable[Json]) -> Amounts:
    each_pod = [_requests_of(pod) for pod in pods]
    sums = {name: sum((each[name] for each in each_pod), Fraction()) for name in (CPU, MEMORY, STORAGE)}
    return {**sums, PODS: Fraction(len(each_pod))}


def shortages(before: Amounts, after: Amounts, asked: Amounts) -> Iterator[tuple[str, str]]:
    """Yield each resource that shrinks below what the pods ask for, with the reason."""
    for name, left in after.items():
        if left >= min(before[name], asked[name]):
            continue
        if name == PODS:
            yield name, f"it has {asked[name]} pods, and would end those beyond {left}"
        elif left < 0:
            yield name, f"it would reserve more {name} than it has, and the kubelet would not start"
        else:
            wants, has = (f"{int(each * 1000)}m" if name == CPU else as_bytes(each) for each in (asked[name], left))
            yield name, f"its pods request {wants} of {name}, and only {has} would be left, so they would not all fit"


def forbidden_sysctls(pod: Json, before: list[str], after: list[str]) -> list[str]:
    """Return the pod's sysctls that only the old allowedUnsafeSysctls let it have."""

    def allows(patterns: list[str], name: str) -> bool:
        dotted = (str(each).replace("/", ".") for each in patterns)
        return any(name == each or (each.endswith("*") and name.startswith(each[:-1])) for each in dotted)

    names = (each["name"].replace("/", ".") for each in pod["spec"].get("securityContext", {}).get("sysctls") or [])
    return [name for name in names if allows(before, name) and not allows(after, name)]


def _requests_of(pod: Json) -> Amounts:
    """Return a pod's effective requests, as the kubelet counts them.

    Init containers run one by one, each beside the sidecars before it. During a resize the larger amount counts.
    """
    spec, status = pod["spec"], pod.get("status", {})
    statuses = (*status.get("containerStatuses", []), *status.get("initContainerStatuses", []))
    allocated = {each.get("name"): each.get("allocatedResources", {}) for each in statuses}

    def request(container: Json, name: str) -> Fraction:
        sources = container.get("resources", {}).get("requests", {}), allocated.get(container.get("name"), {})
        return max(quantity(each.get(name, 0)) for each in sources)

    def total(name: str) -> Fraction:
        sidecars = peak = Fraction()
        for container in spec.get("initContainers", []):
            peak = max(peak, sidecars + request(container, name))
            if container.get("restartPolicy") == "Always":
                sidecars += request(container, name)
        running = sidecars + sum(request(container, name) for container in spec.get("containers", []))
        for_the_pod = quantity(spec.get("resources", {}).get("requests", {}).get(name, 0))
        return max(peak, running, for_the_pod) + quantity(spec.get("overhead", {}).get(name, 0))

    return {name: total(name) for name in (CPU, MEMORY, STORAGE)}


def _amount(settings: Flags, name: str) -> Fraction:
    try:
        return quantity(value_in(settings, name) or 0)
    except FormatError as error:
        raise FormatError(f"{name} cannot be used: {error}") from None


def _cpu_count(cpus: str) -> int:
    try:
        ranges = [[int(end) for end in part.split("-")] for part in cpus.split(",")]
    except ValueError:
        raise FormatError("reservedSystemCPUs cannot be used: it is not a list of CPUs such as 0,2-3") from None
    return len({cpu for ends in ranges for cpu in range(ends[0], min(ends[-1], 1 << 16) + 1)})
