"""How turns are taken, and what happens between them."""

from __future__ import annotations

import os

from ...module_utils.config import consumers
from ...module_utils.config.components import APISERVER
from ...module_utils.config.durations import duration
from ...module_utils.errors import Day2Error
from ...module_utils.records import Json
from .variables import Variables
from .wanted import Wanted

# nginx leaves a server out for 10 s after it has refused a connection. haproxy needs two checks, 15 s apart.
_KUBESPRAY_PAUSES = {"nginx": 10, "haproxy": 30}
_BALANCER = ("loadbalancer_apiserver_localhost", "loadbalancer_apiserver_type")
# The token that the witnesses present lasts two hours.
_LONGEST_CANARY = "1h"


def restart(variables: Variables) -> Json:
    return {
        "timeout": variables.duration("day2_restart_timeout") or "300s",
        "drain_grace": variables.duration("day2_drain_grace") or "2s",
        "allow_downtime": variables.choice("day2_allow_downtime", ("auto", "never", "always")),
        "allow_unsafe_flags": variables.names("day2_allow_unsafe_flags"),
        "restart_policy": variables.choice("day2_restart_policy", ("restart", "reload")),
        "fence": variables.flag("day2_fence", True),
    }


def restart_consumers(variables: Variables) -> list[Json]:
    name = "day2_restart_consumers"
    given = variables.raw(name)
    listed = given if isinstance(given, list) else variables.names(name)
    return [each._asdict() for each in consumers.wanted(listed, name)]


def pacing(variables: Variables, is_kubespray: bool) -> Json:
    """A pause that nobody has asked for is the balancer's, and follows only an API server's restart."""
    asked = variables.duration("day2_turn_pause")
    return {
        "pause": _seconds(asked) if asked else _balancers_pause(variables, is_kubespray),
        "always_pauses": bool(asked),
        "drains": bool(Wanted(variables).graceful(APISERVER)),
        "canary": variables.duration("day2_canary", _LONGEST_CANARY),
        "before": task_file(variables, "day2_before_turn"),
        "after": task_file(variables, "day2_after_turn"),
    }


def _balancers_pause(variables: Variables, is_kubespray: bool) -> float:
    """One that notices a failing /readyz in some time notices its return in about the same."""
    applies = is_kubespray or any(variables.source(name) is not None for name in _BALANCER)
    is_local = applies and variables.flag(_BALANCER[0], variables.source("loadbalancer_apiserver") is None)
    local = _KUBESPRAY_PAUSES.get(variables.text(_BALANCER[1], "nginx"), 0) if is_local else 0
    return max(local, _seconds(Wanted(variables).graceful(APISERVER) or "0s"))


def _seconds(text: str) -> float:
    return duration(text, "").total_seconds()


def task_file(variables: Variables, name: str) -> str:
    path = variables.input_path(name)
    if path and not os.path.isfile(path):
        raise Day2Error(f"{name} ({path}) is not a file on the controller. Give the path of a task file.")
    return path
