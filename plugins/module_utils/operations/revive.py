"""Start a host's part of a cluster that has no quorum. Nothing waits here: etcd needs a majority started first."""

from __future__ import annotations

import signal
from typing import Any

from ..config.components import KUBELET
from ..errors import Day2Error
from ..node import staging, staleness, systemd
from ..node.host import Host
from ..node.journal import DONE, Journal
from ..node.static_pod import StaticPod
from .access import Access
from .plan import plan_turn
from .verify import require_fit


def run(options: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    host = Host.from_options(options)
    with host.state.locked(600):
        plan = plan_turn(host, options)
        view = host.after([*(write for each in plan.unfinished for write in each.unwritten()), *plan.writes])
        names = [name for name, each in host.components.items() if name in plan.restarts or not each.process()]
        try:
            require_fit(Access(host), view, names, live_peers=False)
        except Day2Error as error:
            raise Day2Error(f"{error}. Nothing was changed on this host.") from None
        staleness.record(host, host.components.values())
        journal = Journal(host.state, options["run_id"])
        for each in plan.unfinished:
            each.finish_writing()
        journal.apply(plan.files)
        # What was there before did not work, so there is nothing to go back to.
        for each in (*plan.unfinished, journal):
            each.close(DONE)
        staging.sweep(host.state)
        host.observe()
        names = _start(host, names)
    return {"changed": bool(plan or names), "installed": plan.installs, "restarted": names}


def _start(host: Host, names: list[str]) -> list[str]:
    """The kubelet goes last: a new one has no back-off, and starts at once all that is missing."""
    pods = [name for name in names if isinstance(host.components[name], StaticPod)]
    for name in pods:
        process = host.components[name].process()
        if process:
            process.signal(signal.SIGKILL)
    names = list(dict.fromkeys([*names, *([KUBELET] if pods and host.kubelet else [])]))
    for name in names:
        if name not in pods:
            systemd.restart(name)
    return names
