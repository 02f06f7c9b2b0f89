"""The settings of encryption and rotate_sa_key."""

from __future__ import annotations

import posixpath
from dataclasses import asdict

from ...module_utils.config import kubespray_encryption
from ...module_utils.config.components import APISERVER
from ...module_utils.config.encryption import FLAG
from ...module_utils.config.kubespray_encryption import ALGORITHM, EXTRA_ARGS, RESOURCES, SWITCH, Inventory
from ...module_utils.errors import Day2Error
from ...module_utils.features.key_rotation.names import ENCRYPTION, RESTORED, TOKENS
from ...module_utils.pki.rotation import ABORT, ISSUE, RETIRE, TRUST
from ...module_utils.records import Json
from ..rotation.machine import TURN_BACK
from .variables import Variables
from .wanted import Wanted

_ALGORITHMS = ("secretbox", "aescbc", "aesgcm")


def encryption(variables: Variables, is_kubespray: bool, runs_api_server: bool) -> Json:
    """Read what is asked for. Only a control-plane host's variables say what Kubespray does with the encryption."""
    goal = variables.choice("day2_encryption", ("enabled", "rotate", "disabled"))
    resources = [each.lower() for each in variables.names("day2_encryption_resources")] or _their_resources(variables)
    is_kubespray = is_kubespray or variables.source(SWITCH) is not None
    inventory = _inventory(Wanted(variables)) if is_kubespray and runs_api_server else None
    if inventory:
        refusal = kubespray_encryption.goal_refusal(inventory, goal, resources if goal == "enabled" else [])
        if refusal:
            raise Day2Error(f"Not starting day2_encryption={goal}: {refusal}. Nothing was changed.")
    wish = {
        "goal": goal,
        "resources": resources,
        "algorithm": _algorithm(variables) or "secretbox" * is_kubespray,
        "is_kubespray": is_kubespray,
        "kubespray": asdict(inventory) if inventory else {},
    }
    return {"kind": ENCRYPTION, "wish": wish}


def after_restore(is_kubespray: bool) -> Json:
    """The settings of the moves that end a restore. They make no key, and encrypt nothing more than the file says."""
    wish = {"goal": RESTORED, "resources": [], "algorithm": "", "is_kubespray": is_kubespray}
    return {"kind": ENCRYPTION, "wish": wish}


def require_kubespray_keeps_encryption(wanted: Wanted) -> None:
    """Refuse an encryption flag or file among our variables that Kubespray's next run would take away."""
    paths = wanted.own_args(APISERVER).get(FLAG)
    if not paths and not wanted.files:
        return
    inventory = _inventory(wanted)
    refusal = kubespray_encryption.flag_refusal(inventory, paths[-1]) if paths else None
    if any(inventory.rewrites(each["path"]) for each in wanted.files):
        refusal = (
            f"Kubespray would rewrite {inventory.own_file} of day2_files as one key, and data under any other could no"
            f" longer be read. Leave that file to day2.kubeadm.encryption, or name it in {EXTRA_ARGS} and set {SWITCH}"
            " to false"
        )
    if refusal:
        raise Day2Error(f"Not changing {APISERVER}: {refusal}. Nothing was changed.")


def _inventory(wanted: Wanted) -> Inventory:
    variables = wanted.variables
    folder = variables.text("kube_cert_dir", variables.text("kube_config_dir", "/etc/kubernetes") + "/ssl")
    return Inventory(
        encrypts=variables.flag(SWITCH),
        resources=_their_resources(variables),
        algorithm=variables.text(ALGORITHM, "secretbox"),
        own_file=posixpath.join(folder, "secrets_encryption.yaml"),
        named_file=(wanted.their_args(APISERVER).get(FLAG) or [""])[-1],
    )


def _their_resources(variables: Variables) -> list[str]:
    return [each.lower() for each in variables.names(RESOURCES)] or ["secrets"]


def _algorithm(variables: Variables) -> str:
    return variables.choice(ALGORITHM, _ALGORITHMS) if variables.text(ALGORITHM) else ""


def tokens(variables: Variables) -> Json:
    stage = variables.choice("day2_sa_key_stage", (TRUST, ISSUE, RETIRE, ABORT))
    forced = variables.flag("day2_force_retire")
    return {
        "kind": TOKENS,
        "wishes": [{"stage": each, "forced": forced} for each in ([TURN_BACK, stage] if stage == ABORT else [stage])],
        "restarts_workloads": variables.flag("day2_restart_workloads"),
    }
