"""Have a control-plane host foresee drains, carry them out, and lift our cordons again."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterator, Mapping

from ...module_utils.errors import Day2Error
from ...module_utils.features.drain.forecast import Forecast
from ...module_utils.records import Json, record
from ..driver.operation import Tolerate
from ..driver.run import Run
from ..driver.steps import Call, first_answer, has_failed
from ..inventory import Inventory
from ..report.words import counted, some
from ..settings.rollout import Drain

NO_API = "No API server can be asked"
# By their hosts in the inventory, the names of nodes.
Nodes = Mapping[str, str]


@dataclass(frozen=True)
class Outlook:
    forecasts: Mapping[str, Forecast]
    # The play's nodes that an earlier run has drained and not finished with.
    leftovers: Nodes
    # Whether the cluster has kured, and the nodes that kured is rebooting.
    has_kured: bool
    kured_holders: list[str]

    def refusals(self, may_wait: bool = False) -> dict[str, str]:
        """Say for each host why its drain cannot finish. With `may_wait`, a budget gets the time to recover."""
        reasons = {host: [*each.refusals, *([] if may_wait else each.delays)] for host, each in self.forecasts.items()}
        return {host: f"Not draining {host}. {' '.join(each)}" for host, each in reasons.items() if each}


@dataclass(frozen=True)
class Drainer:
    # The playbook that lifts these cordons if this run is killed.
    playbook: str
    settings: Drain

    def foresee(self, run: Run, nodes: Nodes) -> Outlook | None:
        """Return None if no API server can be asked."""
        options = {"step": "forecast", "nodes": dict(nodes), "hosts": run.hosts}
        answer = self._ask(run, "Foresee the drains", run.hosts[0], options)
        if answer.get("unavailable"):
            return None
        if has_failed(answer):
            raise Day2Error(f"The drains cannot be foreseen: {answer['msg']}. Nothing was changed. Run again.")
        forecasts = {host: record(Forecast, each) for host, each in answer["forecasts"].items()}
        return Outlook(forecasts, answer["leftovers"], answer["has_kured"], answer["kured_holders"])

    def drain(self, run: Run, asker: str, nodes: Nodes, locks_kured: bool = False) -> Json:
        """Drain those of the nodes that may go together. The answer has their hosts in `evicted`, or is a failure."""
        options = {"step": "drain", "nodes": dict(nodes), "locks_kured": locks_kured}
        answer = self._ask(run, f"Cordon and drain {some(list(nodes)) or 'no node'}", asker, options)
        for host, number in answer.get("evicted", {}).items():
            run.outcome.note_done(host, f"drained of {counted(number, 'pod')}")
        return answer

    def release(
        self, run: Run, asker: str, nodes: Nodes, boot_ids: Mapping[str, str] | None = None, is_leftover: bool = False
    ) -> dict[str, str]:
        """Uncordon the nodes, and wait until the evicted workloads are available. Return the hosts' errors."""
        if not nodes:
            return {}
        options = {"step": "release", "nodes": dict(nodes), "boot_ids": boot_ids or {}, "is_leftover": is_leftover}
        answer = self._ask(run, f"Uncordon {some(list(nodes))}, and wait for the workloads", asker, options)
        if has_failed(answer):
            return dict.fromkeys(nodes, f"It may still be cordoned: {answer['msg'].rstrip('.')}. Run again.")
        for host in answer["uncordoned"]:
            run.outcome.note_done(host, "uncordoned")
        return dict(answer["errors"])

    def lift_leftovers(self, run: Run, nodes: Nodes) -> None:
        """Finish with those of these nodes that are in the play."""
        own = {host: nodes[host] for host in run.active(nodes)}
        if own and run.check_mode:
            run.outcome.changed = True
            run.say(f"Would uncordon {some(list(own))}, which an earlier run has drained.")
        elif own:
            run.fail(self.release(run, run.hosts[0], own, is_leftover=True), Tolerate.NOTHING)

    def unlock_kured(self, run: Run) -> None:
        """Free kured's lock, unless a host is still away."""
        answer = self._ask(run, "Free kured's lock", (run.hosts or run.team_hosts)[0], {"step": "unlock"})
        if has_failed(answer):
            run.warn(f"kured's lock may still be ours, for a day or until the next run: {answer['msg']}")

    def _ask(self, run: Run, title: str, asker: str, options: Json) -> Json:
        call = Call("drain", {**options, **self.settings.options(), "playbook": self.playbook})
        report = run.ask(title, {asker: first_answer(run.inventory.control_plane, call)})[asker]
        unanswered = {"failed": True, "unavailable": True, "msg": f"{NO_API}. Repair one, then run again."}
        return report if has_failed(report) else next(iter(report["answers"].values()), unanswered)


def batch_size(inventory: Inventory, worker_batch: int) -> int:
    """At most a third of the workers are drained at once, so that the others have room for their pods."""
    workers = len(set(inventory.nodes) - set(inventory.etcd_and_control_plane))
    return max(1, min(worker_batch or workers, workers // 3))


def described(forecast: Forecast, is_final: bool = False) -> Iterator[tuple[str, str]]:
    """Yield a drain's entries for the plan, each as a verb and its object. With `is_final`, no uncordon follows."""
    if forecast.moves:
        yield "move", some(forecast.moves)
    if forecast.strands:
        until = "one does" if is_final else "the uncordon"
        yield "stop", f"{some(forecast.strands)}: no other node fits, so they are down until {until}"
    for pod, loss in forecast.loses.items():
        yield "lose", f"{pod} ({loss})"
    if not (forecast.moves or forecast.strands or forecast.loses):
        yield "cordon", "the node, which has no pod to move"
