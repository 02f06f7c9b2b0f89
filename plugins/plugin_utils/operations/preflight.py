"""Check the variables, and provide the Python libraries."""

from __future__ import annotations

from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..driver.steps import Call


def steps(run: Run) -> None:
    # Any call provides the libraries. This one reads nothing.
    answers = run.call("Provide the Python libraries", dict.fromkeys(run.hosts, Call("cert_check", {"paths": []})))
    for host, answer in answers.items():
        if answer.get("changed"):
            run.outcome.note_done(host, "has the Python libraries now")


OPERATION = Operation(steps, tolerates=Tolerate.ANYTHING)
