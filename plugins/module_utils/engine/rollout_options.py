"""The options that say how a turn is taken, whatever it is for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from ..config.durations import duration
from .host_options import HostOptions


@dataclass(frozen=True)
class RolloutOptions(HostOptions):
    timeout: str = "300s"
    drain_grace: str = "2s"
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
    api_servers: Sequence[str] = ()
    # The flags whose refusals, and the smoke tests that go with them, are overridden.
    allow_unsafe_flags: Sequence[str] = ()
    # In check mode: a real turn follows, and the gate is left to that.
    survey: bool = False
    # Whether a survey has come before this turn, and has made the trial start.
    is_surveyed: bool = False
    # Whether this is a worker's turn. The control plane changes before it, so the survey does not ask the peers.
    parallel: bool = False
    # Refuse the turn if etcd cannot hold the cluster's lock. The timer sets this, since nobody watches it.
    require_lock: bool = False
    # The hosts that are to get a turn. The journal notes them, so that a later run can tell if this one finished.
    planned: Sequence[str] = ()

    def seconds(self, option: str) -> float:
        return duration(getattr(self, option), option).total_seconds()
