"""How far one use of a role has got, across the batches of its play."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

from .outcome import Outcome


@dataclass
class RoleProgress:
    began: float = field(default_factory=time.time)
    # The outcome of the batches that have ended, and their hosts.
    outcome: Outcome = field(default_factory=Outcome)
    ended_hosts: list[str] = field(default_factory=list)


@dataclass
class Verdict:
    """The last lines of a role that only reads. They are about all hosts that it has read so far."""

    lines: list[str] = field(default_factory=list)


@dataclass
class LatestRoll:
    """Whether the latest role of a play that can roll has stopped. What it has staged must then not be installed."""

    has_stopped: bool = False
