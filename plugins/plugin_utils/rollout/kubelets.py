"""What a control-plane host does for the kubelets: approve their requests, prove their settings, and record those.

A node may not ask its own kubelet for /configz, so a worker cannot do this in its turn.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass, field, replace
from typing import Mapping

from ...module_utils.config.components import KUBELET
from ...module_utils.config.kubelet import wants_drain
from ...module_utils.errors import Day2Error
from ...module_utils.records import Json, fits
from .. import addresses
from ..driver.operation import Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Controller, Link, Question, Reports, first_answer, has_failed
from ..report.words import some
from ..settings.rollout import Restart, Rollout
from .drains import NO_API, Drainer, Nodes
from .plan import Plan

_REPORT = {
    "node": str,
    "fields": {"*": (str, type(None))},
    "others": {"*": str},
    "set": [str],
    "serves": bool,
    "patches": str,
    "needs_drain?": [str],
}
_NOT_PROVED = "No API server could be asked, so the kubelet's configuration is not proved"


@dataclass
class _Reports:
    """What each kubelet of the play runs with, once it has had its turn or needs none."""

    by_host: dict[str, Json] = field(default_factory=dict)


def nodes_to_drain(run: Run, surveys: Reports) -> Nodes:
    """Return the nodes whose kubelets get settings that running pods do not survive."""
    restart = run.settings(Restart)
    reports = _well_formed({host: each.get("lasting", {}).get(KUBELET) for host, each in surveys.items()})
    return {
        host: each["node"]
        for host, each in reports.items()
        if run.keeps_lockstep and wants_drain(each.get("needs_drain", []), restart[host].allow_unsafe_flags)
    }


def with_drains(run: Run, plan: Plan, to_drain: Nodes, playbook: str) -> Plan:
    """Add each drain's forecast to the plan, or refuse one that cannot finish. A user's hook may clear its way."""
    nodes = {turn.host: to_drain[turn.host] for turn in plan.turns if turn.host in to_drain}
    if not nodes:
        return plan
    settings, outlook = run.settings(Rollout), Drainer(playbook, run.first(Rollout).drain).foresee(run, nodes)
    if not outlook:
        raise Day2Error(f"{NO_API}, so {some(list(nodes))} cannot be drained. Repair one, then run again.")
    refusals = outlook.refusals(may_wait=bool(outlook.leftovers))
    run.fail({host: text for host, text in refusals.items() if not settings[host].before_turn}, Tolerate.NOTHING)
    turns = [
        replace(each, node=nodes.get(each.host, ""), drain=outlook.forecasts.get(each.host)) for each in plan.turns
    ]
    leftovers = {host: node for host, node in outlook.leftovers.items() if host not in nodes}
    return replace(plan, turns=turns, leftovers=leftovers)


def prove_after_turn(run: Run, reports: Mapping[str, Json]) -> dict[str, str]:
    """Prove the kubelets that have just restarted with these settings. Return an error for each that fails."""
    questions = {host: _question(run, host, "turn", {host: each}) for host, each in _well_formed(reports).items()}
    errors = {}
    for host, report in run.ask("Approve the kubelet's request, and prove its configuration", questions).items():
        answer = next(iter(report.get("answers", {}).values()), {"error": f"{_NOT_PROVED}."})
        errors[host] = str(report.get("msg")) if has_failed(report) else answer.get("error")
    return {host: error for host, error in errors.items() if error}


def note_reports(run: Run, reports: Mapping[str, Json | None]) -> dict[str, Json]:
    """Add these hosts' reports to those of the play's other batches and roles, and return all. None withdraws one."""
    return run.once(_note_reports, dict(reports))


def finish(run: Run, reports: Mapping[str, Json | None]) -> None:
    """Approve the requests that wait, prove all kubelets, and record in kubelet-config what they share."""
    known = note_reports(run, reports)
    if known:
        _ask_for_all(run, "Approve what waits, prove all kubelets, and record what they share", "roll", known)


def record(run: Run, foreseen: Mapping[str, Json] | None = None, all_fields: bool = False) -> None:
    """Record in kubelet-config what the kubelets run with. Only our own fields, unless `all_fields`.

    In check mode no turn has changed a kubelet, so `foreseen` has what the turns would leave.
    """
    nodes = [host for host, each in run.settings(Rollout).items() if each.persist and host in run.inventory.nodes]
    call = Call("kubelet", {"stage": False}, shape={"lasting?": dict})
    answers = run.call("Have each node report what its kubelet runs with", dict.fromkeys(nodes, call))
    running = {host: answer.get("lasting", {}).get(KUBELET) for host, answer in answers.items()}
    known = note_reports(run, {**running, **(foreseen or {})})
    if answers and (all_fields or any(each["fields"] for each in known.values())):
        _ask_for_all(run, "Record what the kubelets share", "record", known, all_fields=all_fields)


def _ask_for_all(run: Run, title: str, step: str, reports: Mapping[str, Json], **more: bool) -> None:
    for asker in run.hosts[:1]:
        question = _question(run, asker, step, reports, persist=run.settings(Rollout)[asker].persist, **more)
        for report in run.require(run.ask(title, {asker: question})).values():
            _tell(run, report["answers"])
            for answer in report["answers"].values():
                Drainer(KUBELET, run.first(Rollout).drain).lift_leftovers(run, answer.get("cordoned", {}))


def _tell(run: Run, answers: Reports) -> None:
    if not answers:
        run.warn(f"{_NOT_PROVED} or recorded. Repair one, then run day2.kubeadm.kubelet.")
    for answer in answers.values():
        if answer.get("approved"):
            verb, names = "Would approve" if run.check_mode else "Approved", ", ".join(sorted(set(answer["approved"])))
            run.say(f"{verb} the serving certificates of {names}.")
            run.outcome.note_done(names, "its serving certificate was approved")
        if answer.get("changes"):
            run.outcome.note_done("kubelet-config", "has what the kubelets share")


def _question(run: Run, asker: str, step: str, reports: Mapping[str, Json], **more: bool) -> Question:
    settings = [{**each, "host": host} for host, each in reports.items()]
    options = {**run.settings(Restart)[asker].options("timeout", "allow_unsafe_flags"), **more}
    return first_answer(run.inventory.control_plane, functools.partial(_call, {**options, "step": step}, settings))


def _call(options: Json, settings: list[Json], link: Link) -> Json:
    hosts = addresses.for_kubelets(link) if any(each["serves"] for each in settings) else {}
    return link.call(Call("kubelet_cluster", {**options, "settings": settings, "hosts": hosts}))


def _note_reports(controller: Controller, reports: Mapping[str, Json | None]) -> dict[str, Json]:
    with controller.state.held(_Reports, controller.play) as known:
        known.by_host = _well_formed({**known.by_host, **reports})
        return known.by_host


def _well_formed(reports: Mapping[str, Json | None]) -> dict[str, Json]:
    """A worker's word counts only for itself, and only in this shape."""
    return {host: report for host, report in reports.items() if report and fits(report, _REPORT)}
