"""Stage the wish for this host's kubelet."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Sequence

from ...config.components import KUBELET
from ...engine.call import Call
from ...engine.change import Feature, Wish
from ...engine.wishing import stage_wish
from ...records import Json
from .feature import KubeletChanges


@dataclass(frozen=True)
class Options(Call):
    settings: Json = field(default_factory=dict)


def run(options: Options, features: Sequence[Feature]) -> Json:
    if not options.host.kubelet:
        return {"changed": False, "warnings": [f"{options.host.name} has not joined, so its kubelet is left alone."]}
    outcome, waits = stage_wish(options, Wish(KubeletChanges.name, KUBELET, options.settings), features)
    return {**asdict(outcome), "flags": waits}
