"""The way out of a host: every result leaves through here, to the controller or to the timer's log."""

from __future__ import annotations

import contextlib

from .engine.call import Call
from .engine.census import census
from .errors import Day2Error
from .node import secret_flags
from .records import Json


def outgoing(call: Call, result: Json) -> Json:
    secrets, more = call.hidden, {}
    with contextlib.suppress(Day2Error, OSError):
        if result.get("changed") and not call.check_mode:
            call.host.observe()
            secret_flags.learn(call.host, secrets)
        if call.census:
            more["census"] = census(call)
        diffs = result.get("diff") or []
        for diff in diffs if isinstance(diffs, list) else [diffs]:
            diff["after_header"] += f" on {call.host.name}"
    secrets.learn(result)
    return {**secrets.masked(result), **more, **({"secret_flags": sorted(secrets.flags)} if secrets.flags else {})}
