"""Start a host's part of a cluster that has no quorum. Nothing is proved here: etcd needs a majority started first."""

from __future__ import annotations

import logging
import signal
from dataclasses import dataclass

from . import progress
from .checks import health
from .checks.verify import require_fit
from .clock import until
from .cluster import stopping
from .cluster.access import Access
from .config.components import ALL, ETCDS, KUBELET
from .engine import staging
from .engine.host_options import HostOptions
from .engine.host_plan import TurnRequest, host_plan_for
from .errors import Day2Error
from .node import marker, staleness, systemd
from .node.host import Host
from .node.journal import DONE, UNDONE, Journal, finish_writing, is_undoing
from .records import Json
from .turns import FEATURES

log = logging.getLogger(__name__)

STEP = "revive"
# A running member picks up its new certificates by itself, and may be healthy in a moment.
GRACE = 8


@dataclass(frozen=True)
class Options(HostOptions):
    # "install" writes what is staged, and "start" starts what is down. Every host installs before any starts.
    step: str = ""


def run(options: Options) -> Json:
    host = options.host
    with host.state.locked(600):
        marker.require_none(host.state)
        return _install(host, options) if options.step == "install" else _start(host)


def _install(host: Host, options: Options) -> Json:
    """Write what is staged, if every component could start with it."""
    plan = host_plan_for(host, TurnRequest(ALL, stages=[staging.SHARED, options.stage_name]), FEATURES)
    view = host.as_it_will_be(plan.writes)
    checks = [feature.against_restart for feature in FEATURES]
    try:
        require_fit(Access(host), view, view.components, live_peers=False, extra_checks=checks)
    except Day2Error as error:
        raise Day2Error(f"{error}. Nothing was changed on this host.") from None
    staleness.record(host, host.components.values())
    journal = Journal(host.state, options.run)
    outcome = UNDONE if is_undoing(plan.unfinished) else DONE
    finish_writing(plan.unfinished)
    for each in plan.unfinished:
        each.close(outcome)
    journal.apply(plan.writes)
    # What was there before did not work, so there is nothing to go back to.
    journal.close(DONE)
    staging.sweep(host.state)
    return {"changed": bool(plan.writes or plan.unfinished), "restarted": []}


def _start(host: Host) -> Json:
    """Start the components that are down. One that works but is stale is left to the gated roll that follows."""
    access = Access(host)
    members = [each for name, each in host.components.items() if name in ETCDS and each.process()]
    progress.waiting_for("etcd to recover by itself with its new certificates")
    until(lambda: not any(health.error_of(access, each) for each in members), GRACE, 0.5)
    names = [name for name, each in host.components.items() if health.error_of(access, each) and not health.votes(each)]
    log.debug("down, and to be started: %s", names)
    pods = [name for name in names if host.components[name].is_pod]
    for name in pods:
        process = host.components[name].process()
        if process:
            process.signal(signal.SIGTERM if name in ETCDS else signal.SIGKILL)
        if process and name in ETCDS:
            stopping.end(process, host.components[name].running_flags(process))
    # The kubelet goes last: a new one has no back-off, and starts at once all that is missing.
    names = list(dict.fromkeys([*names, *([KUBELET] if pods else [])]))
    for name in names:
        if name not in pods:
            systemd.restart(name)
    skipped = [f"The smoke tests were skipped on {host.name}, since the cluster was down."] if names else []
    return {"changed": bool(names), "restarted": names, "warnings": skipped}
