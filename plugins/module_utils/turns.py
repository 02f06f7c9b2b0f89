"""Take one host's turn, with every feature plugged into the engine."""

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
from .features.hosts.etcd_servers import EtcdServers
from .features.key_rotation.kind import KeyRotation
from .features.key_rotation.stored_data import StoredData
from .features.kubelet.feature import KubeletChanges
from .features.upgrade.feature import Upgrades
from .records import Json

FEATURES = (
    Certificates(),
    FlagChanges(),
    CaRotation(),
    KeyRotation(),
    StoredData(),
    KubeletChanges(),
    Upgrades(),
    EtcdServers(),
)


@dataclass(frozen=True)
class Options(RolloutOptions):
    # The components that may restart. `force` restarts them in any case, but not their `dependents`.
    components: Sequence[str] = ALL
    dependents: Sequence[str] = ()
    force: bool = False
    # Desired configs by component, beside those that are staged.
    flags: Mapping[str, Json] = field(default_factory=dict)
    # These four are the fields of `TurnRequest`.
    undo_run: str = ""
    undo_component: str = ""
    assume_changed: Sequence[str] = ()
    remove_files: Sequence[str] = ()


def run(options: Options) -> Json:
    state, components = options.host.state, [*options.components, *options.dependents]
    stages = [] if options.undo_run else list(dict.fromkeys((staging.SHARED, options.stage_name)))
    pending = {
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
        desired_configs=[*(desired for desired_configs in pending.values() for desired in desired_configs), *given],
        undo_run=options.undo_run,
        undo_component=options.undo_component,
        assumed=options.assume_changed,
        remove_files=options.remove_files,
    )
    try:
        outcome = Turn(options, request, FEATURES).run()
    except Day2Error as error:
        # A host that its survey refuses takes no further part in the run, so nothing will use what it has staged.
        if options.survey and options.stage_name != staging.SHARED and pending.get(options.stage_name):
            staging.save_desired_configs(state, options.stage_name, [])
        if pending.get(staging.SHARED):
            raise Day2Error(
                f"{error} {staging.how_to_drop_desired_configs(state, staging.SHARED)}", **error.result
            ) from None
        raise
    for stage, desired_configs in pending.items():
        if desired_configs and not options.check_mode:
            staging.save_desired_configs(
                state, stage, [each for each in staging.desired_configs(state, stage) if each not in desired_configs]
            )
    return asdict(outcome)
