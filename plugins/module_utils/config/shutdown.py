"""How an API server stops, according to its flags."""

from __future__ import annotations

import math

from .args import Flags, is_true, last
from .durations import go_duration

DELAY, RETRY_AFTER = "shutdown-delay-duration", "shutdown-send-retry-after"
WATCHES, WATCHES_SINCE = "shutdown-watch-termination-grace-period", (1, 27)
POD_GRACE = "terminationGracePeriodSeconds"


def graceful(seconds: float, version: tuple[int, int] | None) -> Flags:
    """The flags for a balancer that needs that long. An unknown flag would keep an older server from starting."""
    flags = {DELAY: [f"{math.ceil(seconds)}s"], RETRY_AFTER: ["true"]}
    return {**flags, WATCHES: ["10s"]} if version and version >= WATCHES_SINCE else flags


def lacking(flags: Flags, version: tuple[int, int] | None) -> list[str]:
    """A flag that is set to do nothing is lacking too."""
    idle = {DELAY: not delay(flags), RETRY_AFTER: not drains(flags), WATCHES: not go_duration(last(flags, WATCHES))}
    return [name for name in graceful(0, version) if idle[name]]


def delay(flags: Flags) -> float:
    """For this long after SIGTERM it fails /readyz, and serves as before."""
    return float(go_duration(last(flags, DELAY)) or 0)


def drains(flags: Flags) -> bool:
    """Whether its port stays open until the requests in flight have ended."""
    return is_true(last(flags, RETRY_AFTER))


def longest(flags: Flags) -> int:
    """After the delay, a request may take its whole timeout."""
    return math.ceil(delay(flags) + float(go_duration(last(flags, "request-timeout")) or 60)) + 5


def pod_grace(flags: Flags) -> int | None:
    """What the kubelet must allow it."""
    return longest(flags) if delay(flags) else None
