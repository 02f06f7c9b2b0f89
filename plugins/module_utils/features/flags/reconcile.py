"""Reconcile one component's flags: stage the desired config, or apply it at once in a turn of its own."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any, Sequence

from ...engine.change import DesiredConfig, Feature, writes_of
from ...engine.desired_config import stage_desired_config
from ...engine.host_plan import TurnRequest, render_all
from ...engine.outcome import Outcome
from ...engine.rollout_options import RolloutOptions
from ...engine.turn import Turn
from ...errors import Day2Error
from ...node.host import Host
from ...node.named_files import missing_files
from ...records import Json
from .feature import FlagChanges, WantedFlags


@dataclass(frozen=True)
class Options(RolloutOptions):
    # One of these is set: the name of a static pod, or of a systemd unit.
    component: str = ""
    unit: str = ""
    extra_args: Any = None
    extra_envs: Any = None
    extra_volumes: Any = None
    required_flags: bool = False
    graceful_shutdown: str = ""
    kubespray: Json = field(default_factory=dict)
    files: Sequence[Json] = ()
    absent_files: Sequence[str] = ()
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
    desired = desired_config(options, name)
    if options.stage:
        outcome, pending = stage_desired_config(options, desired, features)
        return {**_result(outcome, name), "flags": pending, **_still_missing(host, desired, features)}
    try:
        outcome = Turn(options, TurnRequest([name], desired_configs=[desired]), features).run()
    except Day2Error as error:
        error.result["changes"] = error.result.get("changes", {}).get(name, [])
        raise
    if not host.live:
        outcome.msg = (
            f"No running kubelet watches {host.manifest_dir}, so the manifest is only written: nothing is restarted or"
            " proved."
        )
    return _result(outcome, name)


def desired_config(options: Options, component: str) -> DesiredConfig:
    wanted = WantedFlags(
        options.extra_args,
        options.extra_envs,
        options.extra_volumes,
        options.required_flags,
        options.allow_unsafe_flags,
        options.kubespray.get("expected") or [],
        options.kubespray.get("inventory") or {},
        options.graceful_shutdown,
        options.files,
        options.absent_files,
    )
    return DesiredConfig(FlagChanges.name, component, asdict(wanted))


def _still_missing(host: Host, desired: DesiredConfig, features: Sequence[Feature]) -> Json:
    """Name the files that the pod would lack even with the inventory's flags and files in place."""
    if not missing_files(host, desired.component):
        return {}
    view = host.as_it_will_be()
    missing = missing_files(view.after(writes_of(render_all(view, [desired], features))), desired.component)
    return {"missing_files": {desired.component: list(missing)}} if missing else {}


def _result(outcome: Outcome, name: str) -> Json:
    return {**asdict(outcome), "changes": outcome.changes.get(name, [])}
