"""What a node does for its own kubelet: stage what is wanted of it, or report what it runs with."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Sequence

from ...config.components import KUBELET
from ...engine.call import Call
from ...engine.change import Feature, Wish
from ...engine.wishing import stage_wish
from ...errors import Day2Error
from ...records import Json
from .feature import KubeletChanges
from .report import of_running


@dataclass(frozen=True)
class Options(Call):
    stage: bool = True
    settings: Json = field(default_factory=dict)


def run(options: Options, features: Sequence[Feature]) -> Json:
    if not options.stage:
        return _report(options)
    if not options.host.kubelet:
        return {"changed": False, "warnings": [f"{options.host.name} has not joined, so its kubelet is left alone."]}
    outcome, waits = stage_wish(options, Wish(KubeletChanges.name, KUBELET, options.settings), features)
    return {**asdict(outcome), "flags": waits}


def _report(options: Options) -> Json:
    """A node that gives no report is asked through the API instead."""
    try:
        return {"changed": False, "lasting": {KUBELET: of_running(options.host)}}
    except Day2Error as error:
        return {"changed": False, "msg": f"No report, since {error}."}
