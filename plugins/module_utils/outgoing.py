"""Prepare a result to leave the host, for the controller or for the timer's output."""

from __future__ import annotations

import logging

from .engine.host_facts import host_facts
from .engine.host_options import HostOptions
from .errors import Day2Error, log_and_ignore
from .node import secret_flags
from .records import Json

log = logging.getLogger(__name__)


def outgoing(options: HostOptions, result: Json) -> Json:
    """Return the result with its secrets masked, and with the host facts if the controller asked for them."""
    secrets, more = options.hidden, {}
    with log_and_ignore(log, "the result lacks the host's latest secrets or facts", Day2Error, OSError):
        if result.get("changed") and not options.check_mode:
            options.host.observe()
            secret_flags.learn(options.host, secrets)
        if options.host_facts:
            more["host_facts"] = host_facts(options)
        diffs = result.get("diff") or []
        for diff in diffs if isinstance(diffs, list) else [diffs]:
            diff["after_header"] += f" on {options.host.name}"
    secrets.learn(result)
    return {**secrets.masked(result), **more, **({"secret_flags": sorted(secrets.flags)} if secrets.flags else {})}
