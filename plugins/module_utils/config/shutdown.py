"""How an API server stops, according to its flags."""

from __future__ import annotations

import math

from .args import Flags, is_true, last
from .durations import go_duration

DELAY, RETRY_AFTER = "shutdown-delay-duration", "shutdown-send-retry-after"
WATCHES, WATCHES_SINCE = "shutdown-watch-termination-grace-period", (1, 27)
POD_GRACE = "terminationGracePeriodSeconds"


def graceful(seconds: float, version: tuple[int, int] | None) -> Flags:
    """Return the flags that give a load balancer `seconds` to notice a shutdown.

    A flag that this version does not know is left out, since it would keep the server from starting.
    """
    flags = {DELAY: [f"{math.ceil(seconds)}s"], RETRY_AFTER: ["true"]}
    return {**flags, WATCHES: ["10s"]} if version and version >= WATCHES_SINCE else flags


def lacking(flags: Flags, version: tuple[int, int] | None) -> list[str]:
    """List the graceful-shutdown flags that are absent, or set to have no effect."""
    has_no_effect = {
        DELAY: not delay(flags),
        RETRY_AFTER: not drains(flags),
        WATCHES: not go_duration(last(flags, WATCHES)),
    }
    return [name for name in graceful(0, version) if has_no_effect[name]]


def delay(flags: Flags) -> float:
    """Return the seconds after SIGTERM for which the API server fails /readyz and still serves."""
    return float(go_duration(last(flags, DELAY)) or 0)


def drains(flags: Flags) -> bool:
    """Return whether the API server keeps its port open until the requests in flight have ended."""
    return is_true(last(flags, RETRY_AFTER))


def longest(flags: Flags) -> int:
    """Return the most seconds that a shutdown can take: the delay, a request's whole timeout, and a margin."""
    return math.ceil(delay(flags) + float(go_duration(last(flags, "request-timeout")) or 60)) + 5


def pod_grace(flags: Flags) -> int | None:
    """Return the grace period that the pod needs, or None if the API server has no shutdown delay."""
    return longest(flags) if delay(flags) else None
