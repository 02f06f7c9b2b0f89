"""What a control-plane host does for the kubelets."""

from __future__ import annotations

from ...records import Json
from . import proof
from .proof import Options
from .record import record

STEP = "kubelet_cluster"


def run(options: Options) -> Json:
    if options.step == "turn":
        return proof.after_turn(options)
    proved: Json = proof.after_roll(options) if options.step == "roll" else {"changed": False, "warnings": []}
    kept = record(options, options.access.ready_api())
    warnings = [*proved["warnings"], *kept["warnings"]]
    return {**proved, **kept, "changed": proved["changed"] or kept["changed"], "warnings": warnings}
