"""Install or remove the timer for unattended renewal."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Mapping

from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..phases import cluster_view, timer
from ..settings.host import HostSettings
from ..settings.timer import Timer


def steps(run: Run) -> None:
    timers, hosts = run.settings(Timer), run.settings(HostSettings)
    timers.update(_named_by_the_cluster(run, timers))
    work = {host: functools.partial(timer.install, each, hosts[host]) for host, each in timers.items()}
    for host, answer in run.call("Install or remove the timer", work).items():
        if answer.get("changed"):
            is_removed = timers[host].schedule["state"] == "absent"
            run.outcome.note_done(host, "removed the timer" if is_removed else "installed the timer")


def _named_by_the_cluster(run: Run, timers: Mapping[str, Timer]) -> dict[str, Timer]:
    """Give the cluster's own name to the timers that write one, and can read it from no file of their host."""
    nameless = {
        host: each
        for host, each in timers.items()
        if host not in run.inventory.control_plane and each.lacks_cluster_name
    }
    if not nameless:
        return {}
    name = cluster_view.ask(run, next(iter(nameless))).get("cluster_name", "")
    if not name:
        run.warn("No control-plane host tells the cluster's name, so the timer goes without it. Set day2_cluster_name.")
    return {host: replace(each, settings={**each.settings, "cluster_name": name}) for host, each in nameless.items()}


OPERATION = Operation(steps, [Timer], tolerates=Tolerate.ANYTHING)
