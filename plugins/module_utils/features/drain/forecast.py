"""Foresee a node's drain: what moves, what would be lost, and what would keep it from finishing. No I/O."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Collection, Iterable, Iterator, Mapping, Sequence

from ...config import placement, pods
from ...records import Json

_REPLICATED = {("apps/v1", "ReplicaSet"), ("apps/v1", "StatefulSet"), ("v1", "ReplicationController")}


@dataclass(frozen=True)
class Budget:
    """A PodDisruptionBudget."""

    namespace: str
    name: str
    selector: Json | None = field(compare=False)
    # Its pods: how many should exist, how many are ready, how many it demands, and how many may be evicted now.
    expected: int = 0
    healthy: int = 0
    demanded: int = 0
    allowed: int = 0
    lets_unready_go: bool = False

    @classmethod
    def of(cls, budget: Json) -> Budget:
        metadata, spec, status = budget["metadata"], budget["spec"], budget.get("status", {})
        names = ("expectedPods", "currentHealthy", "desiredHealthy", "disruptionsAllowed")
        expected, healthy, demanded, allowed = (status.get(name, 0) for name in names)
        lets_go = spec.get("unhealthyPodEvictionPolicy") == "AlwaysAllow" or 0 < demanded <= healthy
        selector = spec.get("selector")
        return cls(metadata["namespace"], metadata["name"], selector, expected, healthy, demanded, allowed, lets_go)

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def path(self) -> str:
        return f"/apis/policy/v1/namespaces/{self.namespace}/poddisruptionbudgets/{self.name}"


@dataclass(frozen=True)
class Pod:
    """A pod that a drain must remove. A large cluster has too many to keep their whole documents."""

    label: str
    uid: str
    is_leaving: bool
    is_ready: bool
    # The budgets that its eviction must pass.
    budgets: Sequence[Budget]
    # The API path of its ReplicaSet or StatefulSet, if it has one.
    workload: str
    # Why its eviction loses something for good, if it does.
    loss: str
    # The parts of its spec that decide where its replacement can run.
    constraints: Json

    @classmethod
    def of(cls, pod: Json, budgets: Iterable[Budget], job: Json | None = None) -> Pod:
        metadata, spec, is_leaving = pod["metadata"], pod["spec"], pods.is_leaving(pod)
        is_exempt = is_leaving or pod.get("status", {}).get("phase") == "Pending"
        own = (each for each in budgets if each.namespace == metadata["namespace"] and not is_exempt)
        return cls(
            pods.label(pod),
            metadata["uid"],
            is_leaving,
            pods.is_ready(pod) and not is_leaving,
            [each for each in own if placement.selects(each.selector, metadata.get("labels", {}))],
            _workload_of(pod),
            "" if is_leaving else _loss_of(pod, job),
            {key: spec[key] for key in ("nodeSelector", "affinity", "tolerations") if key in spec},
        )

    @property
    def path(self) -> str:
        return "/api/v1/namespaces/{}/pods/{}".format(*self.label.split("/"))


@dataclass(frozen=True)
class Consent:
    """The operator's word, as patterns for NAMESPACE/NAME."""

    may_lose: Sequence[str] = ()
    # Budgets that an operator in the cluster relaxes once it sees the cordon.
    wait_for_budgets: Sequence[str] = ()


@dataclass(frozen=True)
class Forecast:
    moves: list[str]
    # The pods that are lost with the operator's consent, each with what is lost.
    loses: dict[str, str]
    # The pods that no other node can take, so that they are down until this one is back.
    strands: list[str]
    refusals: list[str]
    # The budgets that allow nothing for the moment. They may recover.
    delays: list[str]


def forecast(node: Json, on_node: Sequence[Pod], others: Collection[Json], consent: Consent) -> Forecast:
    """`others` are the nodes that might take its pods."""
    staying = [pod for pod in on_node if not pod.is_leaving]
    stranded = [pod for pod in staying if not any(placement.may_run_on(pod.constraints, each) for each in others)]
    losses = {pod.label: pod.loss for pod in staying if pod.loss}
    refusals, delays = list(_pod_refusals(staying, consent)), []
    if on_node and not pods.is_ready(node):
        refusals.append("The node is not Ready, so its pods cannot end. Repair it, or leave it out with --limit.")
    for budget in dict.fromkeys(budget for pod in staying for budget in pod.budgets):
        held = [pod for pod in staying if budget in pod.budgets and (pod.is_ready or not budget.lets_unready_go)]
        if not held or _is_listed(str(budget), consent.wait_for_budgets):
            continue
        reason = _never_allows(budget, [pod for pod in held if pod in stranded])
        if reason:
            refusals.append(reason)
        elif not budget.allowed:
            delays.append(
                f"The budget {budget} allows no eviction now: it demands {budget.demanded} ready pods, and"
                f" {budget.healthy} of its {budget.expected} are. Repair its other pods."
            )
    return Forecast(
        moves=[pod.label for pod in staying if pod not in stranded and not pod.loss],
        loses={label: loss for label, loss in losses.items() if _is_listed(label, consent.may_lose)},
        strands=[pod.label for pod in stranded if not pod.loss],
        refusals=refusals,
        delays=delays,
    )


def batch(candidates: Mapping[str, Sequence[Pod]], available: Mapping[str, int]) -> list[str]:
    """Choose the nodes to drain together. `available` has each workload's number of available pods.

    The first is always taken. Another joins it only if all their pods can go at once under each budget that they share,
    and each workload that they share keeps a pod elsewhere.
    """
    chosen: list[str] = []
    taken: Counter[Budget | str] = Counter()
    for node, on_node in candidates.items():
        own: Counter[Budget | str] = Counter(pod.workload for pod in on_node if pod.is_ready and pod.workload)
        own.update(budget for pod in on_node if pod.is_ready for budget in pod.budgets)
        limits = {each: each.allowed if isinstance(each, Budget) else available.get(each, 0) - 1 for each in own}
        if all(taken[each] + own[each] <= limits[each] for each in own if taken[each]):
            chosen.append(node)
            taken += own
    return chosen


def _pod_refusals(on_node: Sequence[Pod], consent: Consent) -> Iterator[str]:
    lost = [f"{pod.label} ({pod.loss})" for pod in on_node if pod.loss and not _is_listed(pod.label, consent.may_lose)]
    if lost:
        yield f"It would lose {', '.join(lost)}. If that is acceptable, list each in day2_drain_may_lose."
    for pod in on_node:
        if len(pod.budgets) > 1:
            names = " and ".join(map(str, pod.budgets))
            yield f"The budgets {names} both cover {pod.label}, and the API evicts no such pod. Keep one of them."


def _never_allows(budget: Budget, stranded: Sequence[Pod]) -> str:
    """Say why no wait would let the node's pods pass this budget, or return ""."""
    spare = budget.expected - budget.demanded
    if spare <= 0:
        return (
            f"The budget {budget} can never allow an eviction: it demands {budget.demanded} ready pods of"
            f" {budget.expected}. Add a replica or relax the budget. If an operator relaxes it for a cordoned node,"
            " list it in day2_drain_wait_for_budgets."
        )
    if len(stranded) > spare:
        return (
            f"The budget {budget} lets {spare} of its pods be down, but {len(stranded)} are on this node and no other"
            " node can take them. Add or uncordon a node that can, or relax the budget."
        )
    return ""


def _is_listed(label: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(label, pattern) for pattern in patterns)


def _loss_of(pod: Json, job: Json | None) -> str:
    if not pods.controller_of(pod):
        return "no controller makes it again"
    # An eviction counts as a failure, unless a policy says otherwise.
    is_last_try = job and job.get("status", {}).get("failed", 0) >= job["spec"].get("backoffLimit", 6)
    if job and is_last_try and not job["spec"].get("podFailurePolicy"):
        return "its Job has no retry left"
    volumes = [each["name"] for each in pod["spec"].get("volumes", []) if "emptyDir" in each or "ephemeral" in each]
    return f"the data in its volume {' and '.join(volumes)}" if volumes else ""


def _workload_of(pod: Json) -> str:
    owner = pods.controller_of(pod)
    if not owner or (owner["apiVersion"], owner["kind"]) not in _REPLICATED:
        return ""
    group = "/api/v1" if owner["apiVersion"] == "v1" else f"/apis/{owner['apiVersion']}"
    return f"{group}/namespaces/{pod['metadata']['namespace']}/{owner['kind'].lower()}s/{owner['name']}"
