"""Take an API server out of service, and lose as few requests as its flags allow."""

from __future__ import annotations

import contextlib
import logging
import signal
from typing import Callable

from .. import clock, progress
from ..clients import http
from ..clients.kube import Api
from ..config import shutdown
from ..config.args import Flags
from ..config.components import APISERVER
from ..config.durations import utc_now
from ..config.listeners import secure_endpoint
from ..config.urls import Endpoint
from ..errors import Day2Error, log_and_ignore
from ..node.processes import Process

log = logging.getLogger(__name__)

# The server's shutdown hooks run before its port closes, and hang while it has no etcd.
_HOOKS = 5
# For the last answers to leave, and for the last connections to arrive while they are still served.
_MARGIN = 0.3
# After its last request the server closes idle connections, and a request sent on one just then is lost.
# Until then a busy connection is told to go elsewhere, so we keep a request open for this long after the delay.
_LINGER = 1.3
_READS_ITS_BODY = "POST /apis/authentication.k8s.io/v1/tokenreviews"


def drain(
    old: Process,
    flags: Flags,
    identity: http.Tls,
    *,
    is_ready: bool,
    grace: float | None,
    park: bool,
    shut_out: Callable[[], None],
) -> str | None:
    """Stop the API server, and return once it needs its etcd no more. Return a warning if requests may have been cut.

    The process is then ending, or with `park` it is frozen, so that the kubelet starts no other. `shut_out` is called
    when the server is about to take no more requests. Without `grace`, it gets as long as its requests usually need.
    """
    port, drains = secure_endpoint(APISERVER, flags).dialable, is_ready and shutdown.drains(flags)
    patience, delay = shutdown.longest(flags) if drains else _HOOKS, shutdown.delay(flags) if is_ready else 0
    if grace is None:
        grace = _usual_grace(old, port, identity) if is_ready and not drains else shutdown.LEAST_GRACE
    log.debug("draining %s (ready: %s, graceful: %s, to be frozen: %s)", APISERVER, is_ready, drains, park)
    progress.waiting_for(f"{APISERVER} to drain, for at most {patience:.0f}s")
    # With a connection in use, the server does not exit as soon as its port has closed.
    with http.holding(port, "GET /livez/ping", http.tls()) if park and is_ready else contextlib.nullcontext():
        # With no delay its port closes at once, and it drops a connection that has just got in.
        if not delay:
            shut_out()
        # At a second SIGTERM the server would exit at once.
        if http.listening(port):
            old.signal(signal.SIGTERM)
        clock.until(lambda: not old.alive, delay - _MARGIN)
        with http.holding(port, _READS_ITS_BODY, identity) if drains else contextlib.nullcontext():
            if delay:
                shut_out()
            clock.until(lambda: not old.alive, _MARGIN + _LINGER if drains else 0)
        has_closed = clock.until(lambda: not old.alive or not http.listening(port), patience, 0.05)
        if drains and has_closed and not park:
            return None
        # Without the flags, requests go on after the port has closed, and open watches hold it for a minute.
        clock.until(lambda: not old.alive, _MARGIN if drains else grace, 0.05)
        if park and has_closed:
            old.freeze(if_we_die=signal.SIGKILL)
        else:
            old.signal(signal.SIGKILL)
    return f"had not drained after {patience}s, and was killed" if drains and not has_closed else None


def _usual_grace(old: Process, port: Endpoint, identity: http.Tls) -> float:
    with log_and_ignore(log, "how long its requests take is unknown", Day2Error):
        lines = Api(port, identity).samples(shutdown.DURATIONS)
        return shutdown.grace_for(lines, max(0, utc_now().timestamp() - old.started))
    return shutdown.LEAST_GRACE
