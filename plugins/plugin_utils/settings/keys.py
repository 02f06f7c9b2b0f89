"""The settings of encryption and rotate_sa_key."""

from __future__ import annotations

import json

from ...module_utils.features.key_rotation.names import ENCRYPTION, RESTORED, TOKENS
from ...module_utils.pki.rotation import ABORT, ISSUE, RETIRE, TRUST
from ...module_utils.records import Json
from ..rotation.machine import TURN_BACK
from .variables import Variables

_ALGORITHMS = ("secretbox", "aescbc", "aesgcm")


def encryption(variables: Variables, is_kubespray: bool) -> Json:
    goal, name = variables.choice("day2_encryption", ("enabled", "rotate", "disabled")), "kube_encryption_algorithm"
    theirs = [each.lower() for each in variables.names("kube_encryption_resources")] or ["secrets"]
    resources = [each.lower() for each in variables.names("day2_encryption_resources")] or theirs
    needs = {"kube_encrypt_secret_data": goal != "disabled", "kube_encryption_resources": resources}
    has = {"kube_encrypt_secret_data": variables.flag("kube_encrypt_secret_data"), "kube_encryption_resources": theirs}
    lines = (f"{key}: {json.dumps(value)}\n" for key, value in needs.items() if is_kubespray and has[key] != value)
    wish = {
        "goal": goal,
        "resources": resources,
        "algorithm": variables.choice(name, _ALGORITHMS) if variables.text(name) else "secretbox" * is_kubespray,
        "is_kubespray": is_kubespray,
        "inventory_needs": "".join(lines),
    }
    return {"kind": ENCRYPTION, "wish": wish}


def after_restore(is_kubespray: bool) -> Json:
    """The settings of the moves that end a restore. They make no key, and encrypt nothing more than the file says."""
    wish = {"goal": RESTORED, "resources": [], "algorithm": "", "is_kubespray": is_kubespray, "inventory_needs": ""}
    return {"kind": ENCRYPTION, "wish": wish}


def tokens(variables: Variables) -> Json:
    stage = variables.choice("day2_sa_key_stage", (TRUST, ISSUE, RETIRE, ABORT))
    forced = variables.flag("day2_force_retire")
    return {
        "kind": TOKENS,
        "wishes": [{"stage": each, "forced": forced} for each in ([TURN_BACK, stage] if stage == ABORT else [stage])],
        "restarts_workloads": variables.flag("day2_restart_workloads"),
    }
