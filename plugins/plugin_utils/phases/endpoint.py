"""Publish the cluster's endpoint, for the playbook endpoint and for its rollback."""

from __future__ import annotations

from typing import Collection

from ...module_utils.features.endpoint.steps import endpoints_in
from ...module_utils.records import Json
from ..driver.run import Run
from ..driver.steps import Call
from ..rollout import runs
from ..settings.rollout import Restart
from .cluster_view import cluster_answer


def ask_cluster(run: Run, title: str, step: str, old: str, new: str) -> Json:
    call = Call("endpoint", {"step": step, "old": old, "new": new, "timeout": run.first(Restart).timeout}, prints=True)
    return cluster_answer(run, title, call)


def publish(run: Run, old: str, new: str) -> list[str]:
    """Move the ConfigMaps and kube-proxy. Return the objects that still name the old address."""
    answer = ask_cluster(run, f"Move the ConfigMaps and kube-proxy to {new}", "publish", old, new)
    if answer["changed"]:
        run.outcome.note_done("the cluster", answer["msg"])
    return list(answer["users"])


def move_back(run: Run, histories: runs.Histories, chosen: Collection[str]) -> None:
    """If these runs have moved the endpoint and their files are in place, publish the old one again."""
    traces = (trace for history in histories.values() for name, trace in sorted(history.items()) if name in chosen)
    moves = (move for trace in traces if trace.in_place for move in map(endpoints_in, trace.tried) if move)
    old, new = next(moves, ("", ""))
    if old != new and run.check_mode:
        run.say(f"Would move the ConfigMaps and kube-proxy back to {old}.")
    elif old != new:
        publish(run, new, old)


def republish(run: Run) -> None:
    """After a restore, give the ConfigMaps the endpoint that the hosts have."""
    call = Call("endpoint", {"step": "republish", "timeout": run.first(Restart).timeout}, prints=True)
    run.call("Publish today's endpoint", dict.fromkeys(run.active(run.inventory.control_plane)[:1], call))
