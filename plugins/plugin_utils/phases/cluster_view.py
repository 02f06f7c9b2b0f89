"""Ask a control-plane host, which need not be in the play, for the cluster's name and nodes."""

from __future__ import annotations

from ...module_utils.errors import Day2Error
from ...module_utils.records import Json
from ..driver.run import Run
from ..driver.steps import Call, Question, Reports, Work, first_answer, has_failed
from ..rollout.drains import NO_API


def ask(run: Run, asker: str, with_nodes: bool = False) -> Json:
    """Return the first full answer, or else the last. Its `reason` says why it has no nodes."""
    question = Question(run.inventory.control_plane, _until_nodes if with_nodes else _until_name)
    report = run.ask("Ask a control-plane host about the cluster", {asker: question})[asker]
    answers: list[Json] = list(report.get("answers", {}).values())
    return answers[-1] if answers else {"reason": str(report.get("msg", "no control-plane host has answered"))}


def _until_name(answers: Reports) -> Work | None:
    return None if any("cluster_name" in each for each in answers.values()) else Call("cluster_view")


def _until_nodes(answers: Reports) -> Work | None:
    is_known = any("node_states" in each for each in answers.values())
    return None if is_known else Call("cluster_view", {"with_nodes": True})


def cluster_answer(run: Run, title: str, call: Call) -> Json:
    """Return the answer of the first control-plane host that can give one. Raise for a failure."""
    asker = run.hosts[0]
    report = run.ask(title, {asker: first_answer(run.inventory.control_plane, call)})[asker]
    if has_failed(report) or not report["answers"]:
        raise Day2Error(report.get("msg") or f"{NO_API}. day2.kubeadm.check says what to repair.")
    return dict(next(iter(report["answers"].values())))
