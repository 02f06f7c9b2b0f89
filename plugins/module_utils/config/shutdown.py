"""How an API server stops, according to its flags."""

from __future__ import annotations

import math
import re
from typing import Iterable

from .args import Flags, is_true, last
from .durations import go_duration

DELAY, RETRY_AFTER = "shutdown-delay-duration", "shutdown-send-retry-after"
WATCHES, WATCHES_SINCE = "shutdown-watch-termination-grace-period", (1, 27)
POD_GRACE = "terminationGracePeriodSeconds"
# The value of drain_grace that goes by the server's own requests, and the seconds that those get at least.
AUTO_GRACE, LEAST_GRACE = "auto", 2.0
DURATIONS = "apiserver_request_duration_seconds_bucket"
_BUCKET = re.compile(DURATIONS + r'\{(?P<labels>.*),le="(?P<bound>[0-9.]+)"\} (?P<count>[0-9.e+]+)\s*')
_LONG_RUNNING = re.compile('verb="(WATCH|CONNECT)"|subresource="(log|proxy)"')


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


def grace_for(metrics: Iterable[str], uptime: float) -> float:
    """Return the seconds that this API server's requests need after its port has closed, going by its own histogram.

    At any moment, the number of requests that have over g seconds to go is on average the time that all requests have
    spent beyond g, divided by the uptime. Return the shortest g for which that is under one in a hundred.
    """
    at_most: dict[float, float] = {}
    for found in filter(None, map(_BUCKET.fullmatch, metrics)):
        if not _LONG_RUNNING.search(found["labels"]):
            at_most[float(found["bound"])] = at_most.get(float(found["bound"]), 0) + float(found["count"])
    bounds = sorted(at_most)
    # Each request is taken to have lasted as long as its bucket allows.
    counts = {bound: at_most[bound] - at_most.get(below, 0) for below, bound in zip([-1.0, *bounds], bounds)}

    def is_enough(grace: float) -> bool:
        return sum(count * max(0, bound - grace) for bound, count in counts.items()) <= uptime / 100

    return next(filter(is_enough, [LEAST_GRACE, *(bound for bound in bounds if bound > LEAST_GRACE)]))
