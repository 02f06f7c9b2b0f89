"""The way out of a host: every result leaves through here, to the controller or to the timer's log."""

from __future__ import annotations

import contextlib
from typing import Any

from .config.secrets import Secrets
from .engine.census import census
from .errors import Day2Error
from .node import secret_flags
from .node.host import Host


def outgoing(options: dict[str, Any], result: dict[str, Any]) -> dict[str, Any]:
    secrets, more = Secrets(options.get("secret_flags") or []), {}
    secrets.give(options.get("secrets") or [])
    with contextlib.suppress(Day2Error, OSError):
        host = Host.from_options(options)
        if options.get("census"):
            more["census"] = census(host, options["census"] == "peers")
        secret_flags.learn(host, secrets)
    secrets.learn([options, result])
    return {**secrets.masked(result), **more, **({"secret_flags": sorted(secrets.flags)} if secrets.flags else {})}
