"""The step that ends a run: make the kubeadm-config ConfigMap say what all control-plane hosts run."""

from __future__ import annotations

import functools
from dataclasses import asdict, dataclass, field
from typing import Mapping, Sequence

from .config import documents, kubeadm
from .config.components import ALL
from .config.recorded_settings import SANS
from .engine.change import DesiredConfig
from .engine.host_options import HostOptions
from .engine.host_plan import TurnRequest, host_plan_for
from .features.flags import comparison, persist, records, running
from .features.flags.feature import FlagChanges
from .node.host import Host
from .records import Json, record
from .turns import FEATURES

STEP = "records"


@dataclass(frozen=True)
class Options(HostOptions):
    # "compare": each host compares its settings with the ConfigMap. "record": then one host records for all.
    step: str = ""
    # The inventory's settings for this host, by component.
    settings: Mapping[str, Json] = field(default_factory=dict)
    # For "record": the `host_settings` that each host returned from "compare".
    hosts: Sequence[Json] = ()
    # The runs that are being undone, separated by commas.
    undo_run: str = ""
    # Whether the run is a rollback. `undo_run` cannot tell, since it is empty on a host with nothing to put back.
    is_rollback: bool = False
    # In check mode, the flags that would have been staged.
    flags: Mapping[str, Json] = field(default_factory=dict)


def run(options: Options) -> Json:
    named = comparison.named_in(options.settings)
    host = _after_the_turn(options) if options.check_mode else options.host
    values = running.values_on(host)
    if options.check_mode:
        values.update({setting: name for setting, name in named.items() if setting.kind == SANS})
    if options.step == "record":
        hosts = [record(running.HostSettings, each) for each in options.hosts]
        return records.record(options, options.access.ready_api(), values, hosts, options.is_rollback)
    return comparison.compare(options, host, values, named, functools.partial(_undo, options))


def _undo(options: Options) -> Json:
    """Put back what the module kubeadm_config has recorded from this host in the runs that are undone."""
    notes = options.host.state.names("configmap")
    if not any(f"{run}.json" in notes for run in options.undo_run.split(",")):
        return {}
    result = persist.run(record(persist.Options, {**asdict(options), "settings": {}}))
    options.hidden.learn([documents.load_all(each["before"]) for each in result["diff"]])
    return {key: result[key] for key in ("changed", "warnings", "diff")}


def _after_the_turn(options: Options) -> Host:
    """Return the view of the host as it would be after the turn that check mode has skipped."""
    desired_configs = [
        DesiredConfig(FlagChanges.name, name, each) for name, each in options.flags.items() if name in kubeadm.SECTIONS
    ]
    plan = host_plan_for(
        options.host, TurnRequest(ALL, desired_configs=desired_configs, undo_run=options.undo_run), FEATURES
    )
    return options.host.as_it_will_be(plan.writes)
