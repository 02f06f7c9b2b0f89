"""Ask a node, before its kubelet's configuration changes, whether its pods would survive. No undo brings one back."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import Collection, Iterator, Sequence

from ... import clock, progress
from ...cluster.access import Access
from ...config import allocatable, eviction
from ...config.flag_changes import differences
from ...config.flag_rules import how_to_override
from ...config.kubelet import need_drain, value_of, wants_drain
from ...config.pods import has_ended, is_leaving, label, must_leave
from ...engine.rollout_options import RolloutOptions
from ...errors import Day2Error, FormatError, describe
from ...node import resources
from ...node.host import Host
from ...node.units import Kubelet
from ...records import Json
from .node_pods import NodePods

log = logging.getLogger(__name__)

_SYSCTLS = "allowedUnsafeSysctls"
_ADMISSION = (_SYSCTLS, *(name for names in allocatable.FIELDS.values() for name in names))
_MOVE = "Move pods away first, or drain the node in day2_before_turn"
_DRAIN = "Drain it first, as the playbook day2.kubeadm.kubelet does"


@dataclass(frozen=True)
class _Risk:
    # The fields that cause the risk. It is overridden once day2_allow_unsafe_flags lists any of them.
    fields: Sequence[str]
    reason: str
    drain_helps: bool = True

    @property
    def overrides(self) -> list[str]:
        return [name.partition("/")[0] for name in self.fields]


def require_pods_survive(access: Access, view: Host, options: RolloutOptions, allowed: Collection[str]) -> list[str]:
    """Refuse the settings in `view` if they would end pods, or if that is unknown. Return warnings.

    In check mode neither our drain nor day2_before_turn has run, so what a drain would cure is left to the real turn.
    """
    old, new, name = access.host.kubelet, view.kubelet, access.host.name
    if not old or not new:
        return []
    warnings: list[str] = []
    patience = 0 if options.check_mode else options.seconds("timeout")
    try:
        risks = [*_pod_risks(access, old, new, patience), *_eviction_risks(old, new, name, warnings)]
    except FormatError as error:
        raise Day2Error(f"Not changing the kubelet on {name}: {error}. Correct it") from None
    risks = [risk for risk in risks if not set(risk.overrides) & set(allowed)]
    log.debug("fields that put pods at risk: %s", [risk.fields for risk in risks])
    we_drain = options.may_drain and wants_drain(need_drain(old.effective_settings, new.effective_settings), allowed)
    later = [risk for risk in risks if risk.drain_helps and options.check_mode and (we_drain or options.has_hook)]
    reasons = [f"{risk.reason}. {how_to_override(risk.overrides[0])}" for risk in risks if risk not in later]
    if reasons:
        raise Day2Error(f"Not changing the kubelet on {name}: {'. '.join(dict.fromkeys(reasons))}")
    if later and not options.survey and not we_drain:
        warnings.append(f"The real run changes the kubelet on {name} only if day2_before_turn has drained that node.")
    return warnings


def _pod_risks(access: Access, old: Kubelet, new: Kubelet, patience: float) -> list[_Risk]:
    before, after = old.effective_settings, new.effective_settings
    to_drain, admitting = need_drain(before, after), [name for name in differences(before, after) if name in _ADMISSION]
    if not to_drain and not admitting:
        return []
    try:
        pods = NodePods(access)
        if to_drain:
            # A drain may return before the pods that it has evicted are gone.
            progress.waiting_for("evicted pods to leave the node")
            clock.until(lambda: not _is_draining(pods), patience, 1)
        node, present = pods.node(), [pod for pod in pods.all() if not has_ended(pod)]
    except Day2Error as error:
        reason = f"it is unknown whether its pods would survive that, since {error}. Repair the node's way to the API"
        return [_Risk([*to_drain, *admitting], reason, drain_helps=False)]
    return [*_undrained(to_drain, node, present), *(_unfit(old, new, node, present, admitting) if admitting else ())]


def _is_draining(pods: NodePods) -> bool:
    left = list(filter(must_leave, pods.all()))
    return bool(left) and all(map(is_leaving, left))


def _undrained(fields: list[str], node: Json, pods: list[Json]) -> Iterator[_Risk]:
    left = list(filter(must_leave, pods))
    if fields and (left or not node.get("spec", {}).get("unschedulable")):
        state = f"it still runs {_list_pods(left)}" if left else "it is not cordoned"
        yield _Risk(fields, f"a change of {', '.join(fields)} needs a node without pods, and {state}. {_DRAIN}")


def _unfit(old: Kubelet, new: Kubelet, node: Json, pods: list[Json], changed: list[str]) -> Iterator[_Risk]:
    """Yield a risk for each way in which running pods would no longer fit. A kubelet admits them anew at its start."""
    settings = old.effective_settings, new.effective_settings
    before, after = (allocatable.allocatable(each, node["status"]["capacity"]) for each in settings)
    for resource, reason in allocatable.shortages(before, after, allocatable.requested(pods)):
        fields = [name for name in changed if name in allocatable.FIELDS[resource]]
        advice = _MOVE if after[resource] >= 0 else "Reserve less"
        yield _Risk(fields, f"with that {' and '.join(fields)}, {reason}. {advice}", after[resource] >= 0)
    was, will_be = (value_of(each.get(_SYSCTLS, ["[]"])[0]) for each in settings)
    barred = [pod for pod in pods if allocatable.forbidden_sysctls(pod, was, will_be)]
    if barred:
        yield _Risk([_SYSCTLS], f"with that {_SYSCTLS}, it would end {_list_pods(barred)}. {_MOVE}")


def _eviction_risks(old: Kubelet, new: Kubelet, host: str, warnings: list[str]) -> Iterator[_Risk]:
    """Yield a risk for each eviction threshold that the node would cross.

    A signal that cannot be measured is a risk if its own threshold changes. Otherwise it adds to `warnings`.
    """
    before, after = old.effective_settings, new.effective_settings
    changed = differences(before, after)
    for name, signal in eviction.thresholds(after):
        try:
            level = resources.level(new, signal)
        except FormatError:
            raise
        except (Day2Error, OSError) as error:
            unknown = f"{signal} is unknown, since {describe(error)}"
            if name in changed:
                yield _Risk([name], f"{unknown}. Repair that", drain_helps=False)
            else:
                warnings.append(f"On {host}, {unknown}.")
            continue
        reason = eviction.crossing(name, signal, level, before, after)
        if reason:
            of_pods = signal == eviction.PODS_MEMORY
            fields = [each for each in changed if of_pods and each in allocatable.FIELDS[allocatable.MEMORY]]
            is_disk = signal not in (eviction.MEMORY, eviction.PODS_MEMORY, eviction.PIDS)
            yield _Risk([*fields, name], f"{reason}. Make room on the node, or ask for less", not is_disk)


def _list_pods(pods: list[Json]) -> str:
    return ", ".join(map(label, pods[:5])) + (f" and {len(pods) - 5} more" if len(pods) > 5 else "")
