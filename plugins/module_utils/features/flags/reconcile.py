"""One component's flags: stage the wish, or take a turn for it alone."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any, Sequence

from ...engine import staging, survey
from ...engine.agenda import Order, granted
from ...engine.change import Feature, Wish, writes_of
from ...engine.outcome import Outcome
from ...engine.terms import Terms
from ...engine.turn import Turn
from ...errors import Day2Error
from ...node import secret_flags
from ...records import Json
from .feature import FlagChanges, WantedFlags


@dataclass(frozen=True)
class Options(Terms):
    # A static pod, or else a systemd unit.
    component: str = ""
    unit: str = ""
    extra_args: Any = None
    extra_envs: Any = None
    extra_volumes: Any = None
    required_flags: bool = False
    graceful_shutdown: str = ""
    kubespray: Json = field(default_factory=dict)
    stage: bool = False


def run(options: Options, features: Sequence[Feature]) -> Json:
    host, name = options.host, options.component or options.unit.replace(".service", "")
    if name not in host.components or host.components[name].is_pod != bool(options.component):
        absent = (
            f"No systemd unit {name} is enabled" if options.unit else f"{host.manifest_dir} has no manifest of {name}"
        )
        if not options.stage:
            raise Day2Error(f"{absent} here. Nothing was changed. Run this on a host that has it.")
        return _result(Outcome(warnings=[f"{absent} on {host.name}, so nothing is staged for it."]), name)
    wanted = WantedFlags(
        options.extra_args,
        options.extra_envs,
        options.extra_volumes,
        options.required_flags,
        options.allow_unsafe_flags,
        options.kubespray.get("expected") or [],
        options.kubespray.get("inventory") or {},
        options.graceful_shutdown,
    )
    wish = Wish(FlagChanges.name, name, asdict(wanted))
    if options.stage:
        return _stage(options, wish, features)
    try:
        outcome = Turn(options, Order([name], wishes=[wish]), features).run()
    except Day2Error as error:
        error.result["changes"] = error.result.get("changes", {}).get(name, [])
        raise
    if not host.live:
        outcome.msg = (
            f"No running kubelet watches {host.manifest_dir}, so the manifest is only written: nothing is restarted or"
            " proved."
        )
    return _result(outcome, name)


def _stage(options: Options, wish: Wish, features: Sequence[Feature]) -> Json:
    """It is tried on the host as that will be, so that a refusal comes before any turn."""
    host, stage, name = options.host, options.stage_name, wish.component
    waiting = staging.wishes(host.state, stage)
    earlier = [each for each in waiting if each.component == name]
    try:
        view = host.in_prospect(writes_of(staging.load(host.state, stage).values()))
        change = granted(view, [*earlier, wish], features)[-1]
    except Day2Error as error:
        advice = f" {staging.how_to_drop_wishes(host.state, stage)}" if earlier else ""
        raise Day2Error(f"{str(error).rstrip('.')}. Nothing was changed.{advice}") from None
    if change.writes and not options.check_mode:
        secret_flags.remember(host.state, options.secret_flags)
        staging.save_wishes(host.state, stage, [*waiting, wish], options.secrets)
    outcome = Outcome(
        changed=bool(change.writes),
        changes={name: list(change.edits)},
        lasting={name: change.lasting},
        node_name=host.node_name,
        warnings=list(change.warnings),
        diff=survey.diff(host, [change]),
    )
    return {**_result(outcome, name), "flags": {name: wish.wanted} if change.writes or earlier else {}}


def _result(outcome: Outcome, name: str) -> Json:
    return {**asdict(outcome), "changes": outcome.changes.get(name, [])}
