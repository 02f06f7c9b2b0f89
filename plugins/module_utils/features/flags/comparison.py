"""Compare what one control-plane host runs with the kubeadm-config ConfigMap."""

from __future__ import annotations

import logging
from dataclasses import asdict, replace
from typing import Callable, Mapping

from ...clients.kube import KUBEADM_CONFIG
from ...config import kubeadm, recorded_settings
from ...config.recorded_settings import Values
from ...engine.host_options import HostOptions
from ...errors import Day2Error
from ...node.host import Host
from ...node.journal import Journal
from ...records import Json
from . import records, running

log = logging.getLogger(__name__)


def named_in(settings: Mapping[str, Json]) -> Values:
    """Return the values that the inventory names. `settings` has them by component."""
    named: Values = {}
    for component, own in settings.items():
        if component in kubeadm.SECTIONS:
            named.update(recorded_settings.in_section(component, own))
    return named


def compare(options: HostOptions, host: Host, values: Values, named: Values, undo: Callable[[], Json] = dict) -> Json:
    """Return the host's settings, and whether the ConfigMap is `in_order`. If it is on all hosts, none has to write.

    `values` are what the host runs. `undo` may change the ConfigMap first, and its result is passed on.
    """
    own = running.describe(host, values, named, options.challenge)
    if not options.check_mode and Journal.unfinished(host.state):
        own = replace(own, unknown=own.components)
    result = {"changed": False, "host_settings": asdict(own), "in_order": False}
    try:
        api = options.access.ready_api()
    except Day2Error as error:
        log.debug("kubeadm-config cannot be compared: %s", error)
        return {**result, "api_error": str(error)}
    result.update(undo())
    try:
        config_map = api.get(KUBEADM_CONFIG) or {}
        config = records.configuration_in(config_map)
        found = records.corrections(config_map, values, [own], options.challenge)
    except Day2Error as error:
        # The step that records meets the same error, and reports it.
        log.debug("kubeadm-config cannot be compared: %s", error)
        return result
    lacks_flag = running.ENCRYPTION in values and running.ENCRYPTION not in recorded_settings.in_config(config)
    return {**result, "in_order": not (found.entries or found.warnings or lacks_flag)}
