"""Install or remove the timer for unattended renewal."""

from __future__ import annotations

import functools

from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..phases import timer
from ..settings.host import HostSettings
from ..settings.timer import Timer


def steps(run: Run) -> None:
    timers, hosts = run.settings(Timer), run.settings(HostSettings)
    work = {host: functools.partial(timer.install, each, hosts[host]) for host, each in timers.items()}
    for host, answer in run.call("Install or remove the timer", work).items():
        if answer.get("changed"):
            is_removed = timers[host].schedule["state"] == "absent"
            run.outcome.note_done(host, "removed the timer" if is_removed else "installed the timer")


OPERATION = Operation(steps, [Timer], tolerates=Tolerate.ANYTHING)
