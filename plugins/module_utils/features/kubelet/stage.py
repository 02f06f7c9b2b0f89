"""On a node: stage its kubelet's desired configuration, or report the one that it runs with."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field

from ...config.components import KUBELET
from ...engine.change import DesiredConfig
from ...engine.desired_config import stage_desired_config
from ...engine.host_options import HostOptions
from ...errors import Day2Error
from ...records import Json
from .feature import KubeletChanges
from .report import of_running

STEP = "kubelet"


@dataclass(frozen=True)
class Options(HostOptions):
    # Stage `settings` for the roll. Otherwise, report what the kubelet runs with.
    stage: bool = True
    # The desired configuration, with the fields of `WantedKubelet`.
    settings: Json = field(default_factory=dict)


def run(options: Options) -> Json:
    if not options.stage:
        return _report(options)
    if not options.host.kubelet:
        return {"changed": False, "warnings": [f"{options.host.name} has not joined, so its kubelet is left alone."]}
    outcome, pending = stage_desired_config(
        options, DesiredConfig(KubeletChanges.name, KUBELET, options.settings), [KubeletChanges()]
    )
    return {**asdict(outcome), "flags": pending}


def _report(options: Options) -> Json:
    """Report the running configuration. A node that gives no report is asked through the API instead."""
    try:
        return {"changed": False, "lasting": {KUBELET: of_running(options.host)}}
    except Day2Error as error:
        return {"changed": False, "msg": f"No report, since {error}."}
