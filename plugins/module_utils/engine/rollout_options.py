"""The options that say how a turn is taken, whatever it is for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from ..config.durations import duration
from .host_options import HostOptions


@dataclass(frozen=True)
class RolloutOptions(HostOptions):
    timeout: str = "300s"
    drain_grace: str = "auto"
    allow_downtime: str = "auto"
    restart_policy: str = "restart"
    fence: bool = True
    # How long to watch the host afterwards, and how long to keep the lock after an API server's restart.
    canary: str = "0s"
    turn_pause: str = "0s"
    # Whether the operator believes that the API server can drain.
    expects_drain: bool = False
    # Whether the operator's own tasks, day2_before_turn, come before the turn. Only features read this.
    has_hook: bool = False
    # Whether the controller drains the node before the turn, if a feature's report asks for that.
    may_drain: bool = False
    api_servers: Sequence[str] = ()
    # The flags whose refusals, and the smoke tests that go with them, are overridden.
    allow_unsafe_flags: Sequence[str] = ()
    # In check mode: a real turn follows, and the gate is left to that.
    survey: bool = False
    # Whether a survey has come before this turn, and has made the trial start.
    is_surveyed: bool = False
    # Whether this is a worker's turn. The control plane changes before it, so the survey does not ask the peers.
    parallel: bool = False
    # Refuse the turn if etcd cannot hold the cluster's lock, or a host is away. The timer, unwatched, sets this.
    require_lock: bool = False
    # Whether the turn brings back a cluster that is down. A host that is away does not keep that from it.
    is_recovery: bool = False
    # The hosts that are to get a turn. The journal notes them, so that a later run can tell if this one finished.
    planned: Sequence[str] = ()

    def seconds(self, option: str) -> float:
        return duration(getattr(self, option), option).total_seconds()
