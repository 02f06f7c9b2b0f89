"""Report every certificate, pending restart and finding. Nothing is changed on any host."""

from __future__ import annotations

import functools

from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..driver.steps import Call
from ..phases import timer
from ..report.gathering import HostResult, publish
from ..settings.certificates import Due
from ..settings.host import HostSettings
from ..settings.report import Report
from ..settings.timer import ExpectedTimer


def steps(run: Run) -> None:
    if not run.hosts:
        return
    due, report = run.settings(Due), run.settings(Report)
    calls = {
        host: Call(
            "cert_check", {**due[host].options("renew_before", "sans"), **report[host].options("compare_hashes")}
        )
        for host in run.hosts
    }
    # A host that cannot be read is reported as unknown, and fails after the report.
    answers = run.attempt("Read the certificates and processes", calls)

    timers, hosts = run.settings(ExpectedTimer), run.settings(HostSettings)
    with_timer = (host for host, answer in answers.items() if answer.get("has_timer"))
    work = {host: functools.partial(timer.compare, timers[host], hosts[host]) for host in with_timer}
    drift = run.attempt("Compare the timer with what would be installed now", work)

    results = {host: HostResult(answer, drift.get(host, {}).get("findings", [])) for host, answer in answers.items()}
    first = run.hosts[0]
    failures = run.once(publish, run.role, results, report[first], due[first].kubelet_serving)
    run.fail(failures, Tolerate.ANYTHING)


OPERATION = Operation(steps, (Due, Report, ExpectedTimer), tolerates=Tolerate.ANYTHING, is_read_only=True)
