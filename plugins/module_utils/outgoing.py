"""The way out of a host: every result leaves through here, to the controller or to the timer's log."""

from __future__ import annotations

import contextlib

from .engine.host_facts import host_facts
from .engine.host_options import HostOptions
from .errors import Day2Error
from .node import secret_flags
from .records import Json


def outgoing(options: HostOptions, result: Json) -> Json:
    secrets, more = options.hidden, {}
    with contextlib.suppress(Day2Error, OSError):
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
