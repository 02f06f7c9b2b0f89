"""Report every certificate, pending restart and finding. Nothing is changed on any host."""

from __future__ import annotations

import functools
from typing import Mapping

from ...module_utils.config.findings import DRIFT, finding
from ...module_utils.errors import Day2Error
from ...module_utils.records import Json
from .. import unnamed_settings
from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Controller, Reports, has_failed
from ..host_facts import HostFacts
from ..phases import cluster_view, drift
from ..report.entries import HostResult
from ..report.gathering import Batch, has_read_control_plane, publish
from ..settings.certificates import Due
from ..settings.expected import Expected
from ..settings.host import HostSettings
from ..settings.report import Report
from ..settings.timer import ExpectedTimer
from ..settings.upgrade import Upgrade
from ..upgrade import assessment


def steps(run: Run) -> None:
    if not run.hosts:
        return
    due, report, expected = run.settings(Due), run.settings(Report), run.settings(Expected)
    calls = {host: Call("cert_check", _options(due[host], report[host])) for host in run.hosts}
    # A host that cannot be read is reported as unknown, and fails after the report.
    answers = run.attempt("Read the certificates and processes", calls)

    timers, hosts = run.settings(ExpectedTimer), run.settings(HostSettings)
    work = {
        host: functools.partial(drift.compare, expected[host], timers[host], hosts[host], _essentials(answer))
        for host, answer in answers.items()
        if drift.is_needed(expected[host], answer)
    }
    compared = run.attempt("Compare the settings and the timer with the inventory", work)

    in_the_way = _against_upgrade(run, [host for host, answer in answers.items() if not has_failed(answer)])
    results = run.once(_results, answers, compared, expected, in_the_way)
    results.update({host: HostResult({"failed": True, "msg": e.message}) for host, e in run.outcome.errors.items()})
    first = run.hosts[0]
    batch = Batch(results, report[first], due[first].kubelet_serving, _borrowed_view(run, answers))
    run.fail(run.once(publish, run.role, batch), Tolerate.ANYTHING)


def _options(due: Due, report: Report) -> Json:
    private = {"controller": {"wants_uid": True}} if report.backup_folder else {}
    return {**due.options("renew_before", "sans"), **report.options("compare_hashes"), **private}


def _essentials(answer: Json) -> Json:
    """Return what the comparison needs of a result of cert_check. Every fork loads every host's work."""
    return {key: answer.get(key) for key in ("has_timer", "shutdown_lacks")}


def _results(
    controller: Controller,
    answers: Reports,
    compared: Reports,
    expected: dict[str, Expected],
    in_the_way: Mapping[str, str],
) -> dict[str, HostResult]:
    results = {}
    for host, answer in answers.items():
        own = compared.get(host, {})
        failures = [drift.uncompared(str(own.get("msg")))] if has_failed(own) else []
        unnamed = unnamed_settings.messages(controller.state.read(HostFacts, host), expected[host].settings)
        findings = [finding(DRIFT, host, text) for text in (*failures, *unnamed, in_the_way.get(host)) if text]
        results[host] = HostResult(answer, [*own.get("findings", []), *findings], own.get("notes", []))
    return results


def _against_upgrade(run: Run, hosts: list[str]) -> dict[str, str]:
    """With day2_kubernetes_version, say for each host what stands in the way of that upgrade."""
    wanted = run.settings(Upgrade)
    hosts = [host for host in hosts if host in wanted]
    if not hosts:
        return {}
    first = wanted[hosts[0]]
    observed = assessment.observe(run, hosts, first.version)
    errors = {host: str(each["msg"]) for host, each in observed.items() if has_failed(each)}
    try:
        standing = assessment.standing_of(run, first, {h: each for h, each in observed.items() if h not in errors})
        refusals = " ".join(standing.refusals())
        if refusals:
            raise Day2Error(refusals)
        errors.update(assessment.obstacles(run, standing, assessment.drainer_for(run), is_preview=True).errors)
    except Day2Error as error:
        errors[hosts[0]] = str(error)
    return {host: f"The upgrade to {first.version} would be refused: {text}" for host, text in errors.items()}


def _borrowed_view(run: Run, answers: Reports) -> Json:
    """Without a control-plane host, as under --limit, ask one for the cluster's name and for these hosts' nodes."""
    control_plane, read = run.inventory.control_plane, [host for host, each in answers.items() if not has_failed(each)]
    if not control_plane or not read or set(control_plane) & set(answers) or run.once(has_read_control_plane, run.role):
        return {}
    return cluster_view.ask(run, read[0], with_nodes=True)


OPERATION = Operation(
    steps, (Due, Report, Expected, ExpectedTimer, Upgrade), tolerates=Tolerate.ANYTHING, is_read_only=True
)
