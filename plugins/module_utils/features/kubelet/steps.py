"""On a control-plane host: approve the kubelets' requests, prove the kubelets, and record what they share."""

from __future__ import annotations

from ...cluster import cordon
from ...config.components import KUBELET
from ...records import Json
from . import proof
from .proof import Options
from .record import record

STEP = "kubelet_cluster"


def run(options: Options) -> Json:
    if options.step == "turn":
        return proof.after_turn(options)
    proved: Json = proof.after_roll(options) if options.step == "roll" else {"changed": False, "warnings": []}
    api = options.access.ready_api()
    recorded = record(options, api)
    if options.step == "roll":
        # The controller lifts the cordons that a killed roll has left.
        proved["cordoned"] = {each.host: name for name, each in cordon.every(api) if each.playbook == KUBELET}
    warnings = [*proved["warnings"], *recorded["warnings"]]
    return {**proved, **recorded, "changed": proved["changed"] or recorded["changed"], "warnings": warnings}
