"""How a turn is taken, whatever it is for."""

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
    # Whether the operator's own tasks come before the turn, and so can drain the node.
    has_hook: bool = False
    api_servers: Sequence[str] = ()
    # Flags for which a refusal, and the witness that goes with it, are given up.
    allow_unsafe_flags: Sequence[str] = ()
    # In check mode: a real turn follows, and the gate is left to that.
    survey: bool = False
    # A worker's turn. It follows the control plane's, so what that accepts at the survey says nothing.
    parallel: bool = False
    # With nobody watching, a lock on this host alone is not enough.
    require_lock: bool = False
    # Who else is to get a turn. The journal notes it, so that a later run can tell if this one was finished.
    planned: Sequence[str] = ()

    def seconds(self, option: str) -> float:
        return duration(getattr(self, option), option).total_seconds()
