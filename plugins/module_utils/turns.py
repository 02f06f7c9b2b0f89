"""Where the features meet the engine."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Mapping, Sequence

from .config.components import ALL, KUBELET
from .engine import staging
from .engine.change import DesiredConfig
from .engine.host_plan import TurnRequest
from .engine.rollout_options import RolloutOptions
from .engine.turn import Turn
from .errors import Day2Error
from .features.ca_rotation.feature import CaRotation
from .features.certificates.feature import Certificates
from .features.flags.feature import FlagChanges
from .features.key_rotation.kind import KeyRotation
from .features.kubelet.feature import KubeletChanges
from .records import Json

FEATURES = (Certificates(), FlagChanges(), CaRotation(), KeyRotation(), KubeletChanges())


@dataclass(frozen=True)
class Options(RolloutOptions):
    components: Sequence[str] = ALL
    dependents: Sequence[str] = ()
    force: bool = False
    flags: Mapping[str, Json] = field(default_factory=dict)
    undo_run: str = ""
    undo_component: str = ""
    assume_changed: Sequence[str] = ()


def run(options: Options) -> Json:
    state, components = options.host.state, [*options.components, *options.dependents]
    stages = [] if options.undo_run else list(dict.fromkeys((staging.SHARED, options.stage_name)))
    waiting = {
        stage: [each for each in staging.desired_configs(state, stage) if each.component in components]
        for stage in stages
    }
    given = [
        DesiredConfig(KubeletChanges.name if name == KUBELET else FlagChanges.name, name, wanted)
        for name, wanted in options.flags.items()
        if name != KUBELET or "fields" in wanted
    ]
    request = TurnRequest(
        components,
        forced=options.components if options.force else (),
        stages=stages,
        desired_configs=[*(desired for desired_configs in waiting.values() for desired in desired_configs), *given],
        undo_run=options.undo_run,
        undo_component=options.undo_component,
        assumed=options.assume_changed,
    )
    try:
        outcome = Turn(options, request, FEATURES).run()
    except Day2Error as error:
        if waiting.get(staging.SHARED):
            raise Day2Error(
                f"{error} {staging.how_to_drop_desired_configs(state, staging.SHARED)}", **error.result
            ) from None
        raise
    for stage, desired_configs in waiting.items():
        if desired_configs and not options.check_mode:
            staging.save_desired_configs(
                state, stage, [each for each in staging.desired_configs(state, stage) if each not in desired_configs]
            )
    return asdict(outcome)
