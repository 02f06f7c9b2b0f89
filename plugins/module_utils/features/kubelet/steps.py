"""On a control-plane host: approve the kubelets' requests, prove the kubelets, and record what they share."""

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
    recorded = record(options, options.access.ready_api())
    warnings = [*proved["warnings"], *recorded["warnings"]]
    return {**proved, **recorded, "changed": proved["changed"] or recorded["changed"], "warnings": warnings}
