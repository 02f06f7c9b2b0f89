"""The step that ends a run: make the kubeadm-config ConfigMap say what all control-plane hosts run."""

from __future__ import annotations

import logging
from dataclasses import asdict, dataclass, field, replace
from typing import Mapping, Sequence

from .clients.kube import KUBEADM_CONFIG
from .config import documents, kubeadm, recorded_settings
from .config.components import ALL
from .config.recorded_settings import SANS, Values
from .engine.change import DesiredConfig
from .engine.host_options import HostOptions
from .engine.host_plan import TurnRequest, host_plan_for
from .errors import Day2Error
from .features.flags import persist, records, running
from .features.flags.feature import FlagChanges
from .node.host import Host
from .node.journal import Journal
from .records import Json, record
from .turns import FEATURES

log = logging.getLogger(__name__)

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
    named: Values = {}
    for component, settings in options.settings.items():
        if component in kubeadm.SECTIONS:
            named.update(recorded_settings.in_section(component, settings))
    host = _after_the_turn(options) if options.check_mode else options.host
    values = running.values_on(host)
    if options.check_mode:
        values.update({setting: name for setting, name in named.items() if setting.kind == SANS})
    if options.step == "record":
        hosts = [record(running.HostSettings, each) for each in options.hosts]
        return records.record(options, options.access.ready_api(), values, hosts, options.is_rollback)

    own = running.describe(host, values, named, options.challenge)
    if not options.check_mode and Journal.unfinished(host.state):
        own = replace(own, unknown=own.components)
    return {"changed": False, **_compare(options, values, own), "host_settings": asdict(own)}


def _compare(options: Options, values: Values, own: running.HostSettings) -> Json:
    """Say whether kubeadm-config matches this host's settings. If it matches on all hosts, "record" is skipped."""
    try:
        api = options.access.ready_api()
    except Day2Error as error:
        log.debug("kubeadm-config cannot be compared: %s", error)
        return {"in_order": False, "api_error": str(error)}
    undone = _undo(options)
    try:
        config_map = api.get(KUBEADM_CONFIG) or {}
        config = records.configuration_in(config_map)
        found = records.corrections(config_map, values, [own], options.challenge)
    except Day2Error as error:
        # "record" meets the same error, and reports it.
        log.debug("kubeadm-config cannot be compared: %s", error)
        return {**undone, "in_order": False}
    lacks_flag = running.ENCRYPTION in values and running.ENCRYPTION not in recorded_settings.in_config(config)
    return {**undone, "in_order": not (found.entries or found.warnings or lacks_flag)}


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
    return options.host.in_prospect(plan.writes)
