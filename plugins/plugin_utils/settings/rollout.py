"""How components are restarted, and what happens between turns."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...module_utils.config.components import APISERVER
from ...module_utils.config.durations import duration
from ...module_utils.config.shutdown import AUTO_GRACE
from ...module_utils.errors import Day2Error
from .base import Settings, Source, derived, variable
from .variables import Variables

# nginx leaves a server out for 10 s after it has refused a connection. haproxy needs two checks, 15 s apart.
_KUBESPRAY_PAUSES = {"nginx": 10, "haproxy": 30}
_BALANCER = ("loadbalancer_apiserver_localhost", "loadbalancer_apiserver_type")
# The token that the smoke tests present lasts two hours.
_LONGEST_CANARY = "1h"


def _grace(variables: Variables, name: str) -> str:
    return AUTO_GRACE if variables.text(name, AUTO_GRACE).lower() == AUTO_GRACE else str(variables.duration(name))


@dataclass(frozen=True)
class Restart(Settings):
    """The options of all work that waits for a component, or passes the gate."""

    timeout: str = derived(lambda source: source.variables.duration("day2_restart_timeout") or "300s")
    drain_grace: str = variable("day2_drain_grace", _grace)
    allow_downtime: str = variable("day2_allow_downtime", Variables.choice, ("auto", "never", "always"))
    allow_unsafe_flags: list[str] = variable("day2_allow_unsafe_flags", Variables.names)
    restart_policy: str = variable("day2_restart_policy", Variables.choice, ("restart", "reload"))
    fence: bool = variable("day2_fence", Variables.flag, True)
    api_servers: list[str] = derived(lambda source: source.api_servers())


def pause_seconds(source: Source) -> float:
    """Return day2_turn_pause, or else the seconds that a balancer needs to add a restarted API server again."""
    variables = source.variables
    asked = variables.duration("day2_turn_pause")
    if asked:
        return _seconds(asked)
    applies = source.is_kubespray or any(variables.source(name) is not None for name in _BALANCER)
    is_local = applies and variables.flag(_BALANCER[0], variables.source("loadbalancer_apiserver") is None)
    local = _KUBESPRAY_PAUSES.get(variables.text(_BALANCER[1], "nginx"), 0) if is_local else 0
    # A balancer notices a server's return in about the time in which it notices a failing /readyz.
    return max(local, _seconds(source.wanted.graceful(APISERVER) or "0s"))


def _patterns(variables: Variables, name: str) -> list[str]:
    patterns = [each.lower() for each in variables.names(name)]
    odd = [each for each in patterns if each != "*" and not re.fullmatch("[^/]+/[^/]+", each)]
    if odd:
        raise Day2Error(f"{name} has {odd[0]!r}. Write each entry as NAMESPACE/NAME, such as default/web-*.")
    return patterns


@dataclass(frozen=True)
class Drain(Settings):
    drain_timeout: str = derived(lambda source: source.variables.duration("day2_drain_timeout") or "10m")
    may_lose: list[str] = variable("day2_drain_may_lose", _patterns)
    wait_for_budgets: list[str] = variable("day2_drain_wait_for_budgets", _patterns)


@dataclass(frozen=True)
class Rollout(Settings):
    pause: float = derived(pause_seconds)
    # A pause that nobody has asked for is the balancer's, and follows only an API server's restart.
    always_pauses: bool = derived(lambda source: bool(source.variables.duration("day2_turn_pause")))
    expects_drain: bool = derived(lambda source: bool(source.wanted.graceful(APISERVER)))
    canary: str | None = variable("day2_canary", Variables.duration, _LONGEST_CANARY)
    before_turn: str = variable("day2_before_turn", Variables.task_file)
    after_turn: str = variable("day2_after_turn", Variables.task_file)
    worker_batch: int = variable("day2_worker_batch", Variables.count)
    drain: Drain = derived(Drain.of)
    plan_file: str = variable("day2_plan_file", Variables.local_path)
    force: bool = variable("day2_force_restart", Variables.flag)
    defer: bool = variable("day2_defer_restart", Variables.flag)
    persist: bool = variable("day2_persist_config", Variables.flag, True)

    @property
    def has_hooks(self) -> bool:
        return bool(self.before_turn or self.after_turn)


def _seconds(text: str) -> float:
    return duration(text, "").total_seconds()
