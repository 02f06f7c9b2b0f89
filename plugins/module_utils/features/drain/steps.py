"""On a control-plane host: foresee the drain of any nodes, drain them, and give them their pods back."""

from __future__ import annotations

import logging
from dataclasses import asdict, dataclass, field
from typing import Callable, Collection, Mapping, Sequence

from ... import clock, progress
from ...clients.kube import NODES, Api
from ...cluster import absence, cordon, kured
from ...cluster.cordon import Cordon
from ...config import pods
from ...config.durations import duration
from ...engine.host_options import HostOptions
from ...errors import Day2Error, log_and_ignore
from ...records import Json
from . import recovery
from .eviction import evict_all
from .forecast import Budget, Consent, Forecast, Pod, batch, forecast

log = logging.getLogger(__name__)

STEP = "drain"
# A budget's status follows its pods only after a moment.
_BUDGETS_SETTLE = 5
# How often a node is emptied while pods come back to it.
_EVICTIONS = 3
_REPAIR_OR_FORGET = f"Repair that, or remove the node's annotation {cordon.ANNOTATION} to do without. Then run again."


@dataclass(frozen=True)
class Options(HostOptions):
    # forecast, drain, release or unlock.
    step: str = ""
    playbook: str = ""
    # The nodes, by their hosts in the inventory.
    nodes: Mapping[str, str] = field(default_factory=dict)
    drain_timeout: str = "10m"
    # The fields of `Consent`.
    may_lose: Sequence[str] = ()
    wait_for_budgets: Sequence[str] = ()
    # For forecast: the hosts of the play. Their cordons from an earlier run will be lifted first.
    hosts: Sequence[str] = ()
    # For drain: keep kured from rebooting a host, until the step unlock.
    locks_kured: bool = False
    # For release: each host's present boot id.
    boot_ids: Mapping[str, str] = field(default_factory=dict)
    # For release: also lift a cordon that another run has set.
    is_leftover: bool = False

    @property
    def seconds(self) -> float:
        return duration(self.drain_timeout, "drain_timeout").total_seconds()


def run(options: Options) -> Json:
    steps = {"forecast": _forecast, "drain": _drain, "release": _release, "unlock": _unlock}
    return steps[options.step](options, options.access.ready_api())


class _Cluster:
    """The cluster's nodes and budgets as they are now, and the pods that must leave the given nodes."""

    def __init__(self, options: Options, api: Api) -> None:
        self._playbook, self._consent = options.playbook, Consent(options.may_lose, options.wait_for_budgets)
        self.nodes = {each["metadata"]["name"]: _essentials(each) for each in api.pages(NODES)}
        self.budgets = [Budget.of(each) for each in api.pages("/apis/policy/v1/poddisruptionbudgets")]
        self.pods = {name: _leaving(api, name, self.budgets) for name in options.nodes.values()}

    def assume_back(self, name: str) -> None:
        """Treat a node as Ready and uncordoned, as it will be before any other is drained."""
        node = self.nodes[name]
        taints = [each for each in node["spec"].get("taints", []) if not each["key"].startswith("node.kubernetes.io/")]
        node.update(spec={"taints": taints}, status={"conditions": [{"type": "Ready", "status": "True"}]})

    def forecast(self, name: str, beside: Collection[str] = ()) -> Forecast:
        """`beside` are the nodes that are drained at the same time."""
        if name not in self.nodes:
            refusal = f"The cluster has no node {name}. Restart its kubelet, or leave the host out with --limit."
            return Forecast([], {}, [], [refusal], [])
        held = self.nodes[name]["cordon"]
        if held and held.playbook != self._playbook and self.nodes[name]["spec"].get("unschedulable"):
            refusal = f"Run {held.run} has drained it. Let that finish, or run day2.kubeadm.{held.playbook} again."
            return Forecast([], {}, [], [refusal], [])
        others = [node for each, node in self.nodes.items() if each != name and each not in beside]
        return forecast(self.nodes[name], self.pods[name], others, self._consent)

    def awaited(self, name: str) -> list[str]:
        """Return the paths of the workloads and budgets that must recover from this node's drain.

        Under someone else's cordon, the pods that only this node can take do not come back.
        """
        stranded = self.forecast(name).strands if self.nodes[name]["spec"].get("unschedulable") else []
        returning = (pod for pod in self.pods[name] if pod.label not in stranded)
        return [path for pod in returning for path in (pod.workload, *(budget.path for budget in pod.budgets))]


def _forecast(options: Options, api: Api) -> Json:
    cordons = {
        name: each
        for name, each in cordon.every(api)
        if each.playbook == options.playbook and each.host in options.hosts
    }
    deadline = clock.now() + _BUDGETS_SETTLE
    while True:
        cluster = _Cluster(options, api)
        for name in cordons.keys() & cluster.nodes.keys():
            cluster.assume_back(name)
        found = {host: cluster.forecast(name) for host, name in options.nodes.items()}
        if clock.now() > deadline or not any(each.delays for each in found.values()):
            break
        clock.sleep(1)
    return {
        "changed": False,
        "forecasts": {host: asdict(each) for host, each in found.items()},
        "leftovers": {each.host: name for name, each in cordons.items()},
        "has_kured": kured.is_installed(api),
        "kured_holders": kured.holders(api),
    }


def _drain(options: Options, api: Api) -> Json:
    """Drain as many of the nodes as may go together, and return their hosts. On a failure, lift our cordons."""
    cluster = _Cluster(options, api)
    available = recovery.available_now(api, [pod for on_node in cluster.pods.values() for pod in on_node])
    names = batch(cluster.pods, available)
    if any(cluster.forecast(name, names) != cluster.forecast(name) for name in names):
        names = names[:1]
    chosen = {host: name for host, name in options.nodes.items() if name in names}
    for name in names:
        refusals = cluster.forecast(name).refusals
        if refusals:
            raise Day2Error(f"Not draining {name}. {' '.join(refusals)}", hosts=list(chosen))
    if options.locks_kured:
        kured.take(api)
    try:
        for host, name in chosen.items():
            own = {path: available[path] for path in cluster.awaited(name) if path in available}
            daemons, boot_id = recovery.ready_daemons(recovery.pods_on(api, name)), cluster.nodes[name]["boot_id"]
            has_stranded = bool(cluster.forecast(name).strands)
            cordon.place(api, name, Cordon(options.playbook, options.run, host, boot_id, own, daemons, has_stranded))
        returned = _empty(options, api, names) if names else []
    except Day2Error as error:
        text = f"The drain of {', '.join(names)} has failed: {error}. {_give_up(options, api, names)}"
        raise Day2Error(text, changed=True, hosts=list(chosen)) from None
    return {
        "changed": bool(names),
        "evicted": {host: len(cluster.pods[name]) for host, name in chosen.items()},
        "warnings": [f"The pod {each} ignores the cordon, so it stays on the drained node." for each in returned],
    }


def _empty(options: Options, api: Api, names: Sequence[str]) -> list[str]:
    """Evict the pods of these cordoned nodes. Return those that keep coming back, since they tolerate the cordon."""
    for attempt in range(_EVICTIONS + 1):
        cluster = _Cluster(options, api)
        for name in names:
            held = cluster.nodes[name]["cordon"] if cluster.nodes[name]["spec"].get("unschedulable") else None
            if not held or held.run != options.run:
                raise Day2Error(f"someone has uncordoned {name} meanwhile, or another run has taken it over")
            # A pod may have arrived just before the cordon.
            refusals = cluster.forecast(name).refusals
            if refusals:
                raise Day2Error(" ".join(refusals).rstrip("."))
        left = [pod for name in names for pod in cluster.pods[name]]
        if not left or attempt == _EVICTIONS:
            break
        evict_all(api, left, options.seconds)
    return [pod.label for pod in left]


def _give_up(options: Options, api: Api, names: Sequence[str]) -> str:
    with log_and_ignore(log, "the cordon stays", Day2Error):
        for name in [name for name, each in cordon.every(api) if name in names and each.run == options.run]:
            cordon.lift(api, name)
            cordon.forget(api, name)
        return "Our cordon is lifted."
    return "Our cordon cannot be lifted now. The next run does that."


def _release(options: Options, api: Api) -> Json:
    """Uncordon each node once it works, and then wait until the evicted workloads are available again."""
    noted = {host: cordon.of(api.get(f"{NODES}/{name}") or {"metadata": {}}) for host, name in options.nodes.items()}
    ours = {host: each for host, each in noted.items() if each and (options.is_leftover or each.run == options.run)}
    errors, uncordoned, warnings = {}, [], []
    for host, own in ours.items():
        name = options.nodes[host]
        error = _wait(options, recovery.node_error, api, name, own, options.boot_ids.get(host, ""))
        if error:
            errors[host] = f"The node {name} stays cordoned, since {error}. Repair that, then run again."
        elif cordon.lift(api, name):
            uncordoned.append(host)
        elif (api.get(f"{NODES}/{name}") or {"spec": {}})["spec"].get("unschedulable"):
            warnings.append(f"The node {name} stays cordoned, since someone else has cordoned it.")
    for host, own in ours.items():
        error = "" if host in errors else _wait(options, recovery.work_error, api, options.nodes[host], own)
        if error:
            errors[host] = f"The node {options.nodes[host]} is back, but {error}. {_REPAIR_OR_FORGET}"
        elif host not in errors:
            cordon.forget(api, options.nodes[host])
    return {"changed": bool(ours), "errors": errors, "uncordoned": uncordoned, "warnings": warnings}


def _unlock(options: Options, api: Api) -> Json:
    is_anyone_away = absence.read(options.access) or any(
        each.playbook == options.playbook for _, each in cordon.every(api)
    )
    return {"changed": not is_anyone_away and kured.release(api)}


def _wait(options: Options, error_of: Callable[..., str], *args: object) -> str:
    """Return "" once `error_of` does, or else its last error when the time is up."""
    deadline = clock.now() + options.seconds
    while True:
        try:
            error = error_of(*args)
        except Day2Error as failure:
            error = str(failure)
        if not error or clock.now() > deadline:
            return error and f"after {options.seconds:.0f}s {error}"
        progress.waiting_for(f"the drained node's work to be back: {error}")
        clock.sleep(0.5)


def _leaving(api: Api, node: str, budgets: Sequence[Budget]) -> list[Pod]:
    return [Pod.of(each, budgets, _job_of(api, each)) for each in recovery.pods_on(api, node) if pods.must_leave(each)]


def _job_of(api: Api, pod: Json) -> Json | None:
    owner = pods.controller_of(pod)
    if not owner or (owner["apiVersion"], owner["kind"]) != ("batch/v1", "Job"):
        return None
    return api.get(f"/apis/batch/v1/namespaces/{pod['metadata']['namespace']}/jobs/{owner['name']}")


def _essentials(node: Json) -> Json:
    """Leave out the long lists of a node's images and managed fields."""
    metadata = {"name": node["metadata"]["name"], "labels": node["metadata"].get("labels", {})}
    status = {"conditions": node.get("status", {}).get("conditions")}
    ours = {"boot_id": recovery.boot_id_of(node), "cordon": cordon.of(node)}
    return {"metadata": metadata, "spec": node["spec"], "status": status, **ours}
