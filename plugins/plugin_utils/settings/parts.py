"""From a host's variables and the parts of the work that a role asks for, to the modules' options."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Mapping, Sequence

from ...module_utils.config.components import (
    ALL,
    APISERVER,
    CA_NAMES,
    CONTROLLER_MANAGER,
    ETCD,
    ETCDS,
    KUBELET,
    LEASE_HOLDERS,
)
from ...module_utils.config.findings import KINDS
from ...module_utils.config.secrets import Secrets, texts
from ...module_utils.errors import Day2Error
from .. import groups as inventory
from ..csr_folder import answers
from ..report.words import some
from ..rotation.machine import TURN_BACK
from . import etcd_care, keys, kubelet, timer, turns
from .inventory_lines import inventory_lines
from .variables import Variables
from .wanted import Wanted

# part: the components that it may restart
_RESTARTS = {
    "renew": ALL,
    "rollout": ALL,
    "recover": ALL,
    "rotate_ca": ALL,
    "rollback": (),
    # It has a roll of its own.
    "kubelet": (),
    "etcd": ETCDS,
    "control_plane": (APISERVER, *LEASE_HOLDERS),
    "encryption": (APISERVER,),
    # The end of a restore.
    "restored_keys": (APISERVER,),
    "rotate_sa_key": (APISERVER, CONTROLLER_MANAGER),
}
_CONTROL_PLANE_ONLY = ("control_plane", "encryption", "restored_keys", "rotate_sa_key")
_ROTATIONS = {"rotate_ca", "encryption", "restored_keys", "rotate_sa_key"}
# These end by erasing the old values from etcd's files.
_REWRITES = {"encryption", "restored_keys"}
# These take no turns, but wait and gate as a turn does.
_CARE = ("backup", "restore", "defrag", "replace_member")
_VAULT = Path(__file__).resolve().parents[3] / "roles/renew/tasks/vault.yml"
_WITH_FLAGS = ("etcd", "control_plane")
# These fail if kubeadm-config cannot be brought up to date. Others warn.
_RECORDING = {*_WITH_FLAGS, "encryption", "restored_keys", "rollback"}
_ROLLBACK = "To undo it: ansible-playbook -i INVENTORY day2.kubeadm.rollback -e day2_rollback_run=RUN"
# The parts that rollback is not for.
_UNDO = {
    "rollback": "To do it again, run the original playbook.",
    "recover": "What had expired cannot be put back.",
    "rotate_ca": "Until the stage retire, day2_ca_stage=abort goes back to the old CA.",
    "encryption": "",
    "restored_keys": "",
    "rotate_sa_key": "Until the stage retire, day2_sa_key_stage=abort goes back to the old key.",
}
_STATUSES = ("due", "expired", "not_yet_valid", "missing", "invalid", *KINDS)
_KUBESPRAY_MARKS = (
    "etcd_deployment_type",
    "kube_network_plugin",
    "container_manager",
    "kube_cert_dir",
    "etcd_extra_vars",
)


def settings_for(
    host: str,
    groups: Mapping[str, Sequence[str]],
    variables: Variables,
    parts: Sequence[str],
    secrets: Secrets,
    has_handler: bool = False,
    in_play: Sequence[str] = (),
) -> dict[str, Any]:
    """A variable is read only if these parts use it, so that a fault in it stops no other work."""
    control_plane, etcd = inventory.members(groups, "kube_control_plane"), inventory.members(groups, "etcd")
    if not control_plane and not etcd:
        found = [name for name in groups if name not in ("all", "ungrouped") and groups[name]]
        raise Day2Error(
            f"The inventory has no hosts in kube_control_plane or etcd{f' (it has {some(found)})' if found else ''}."
            " Add those groups, and kube_node for workers."
        )
    in_cluster = any(host in inventory.members(groups, name) for name in inventory.CLUSTER)
    takes_turn = host in (*control_plane, *etcd)
    asked, parts = (
        set(parts),
        [
            part
            for part in parts
            if (in_cluster or takes_turn) and (part not in _CONTROL_PLANE_ONLY or host in control_plane)
        ],
    )
    renews_all = bool({"renew", "recover", "rotate_ca"} & set(parts))
    renews = renews_all or "etcd" in parts
    # The handler of an earlier role rolls with the latest role's settings.
    rolls = bool(asked & {*_RESTARTS, *_CARE, "timer"}) or has_handler
    wanted = Wanted(variables)
    is_kubespray = any(variables.source(name) is not None for name in _KUBESPRAY_MARKS)
    judged = (APISERVER, ETCD) if renews_all or {"check", "timer"} & set(parts) else (ETCD,) if renews else ()
    sans = {name: wanted.sans(name) for name in judged}
    flagged = [name for part in _WITH_FLAGS if part in parts and takes_turn for name in _RESTARTS[part]]
    flags = {name: wanted.flags(name) for name in flagged}
    if is_kubespray and APISERVER in flagged:
        keys.require_kubespray_keeps_encryption(wanted)
    node = _kubelet(wanted, parts, is_kubespray, secrets) if in_cluster else {}
    if node.get("wish", {}).get("serves") and APISERVER in flagged and variables.flag("ansible_check_mode"):
        # In a real run, the kubelets would have their certificates by then.
        (flags[APISERVER] or {}).get("allow_unsafe_flags", []).append("kubelet-certificate-authority")
    secrets.learn([flags, node])
    csr_dir = variables.local_path("day2_csr_dir") if renews else ""
    settings = {
        "parts": parts,
        # A failed roll halts all later ones of the play, but must not halt its own rollback.
        "roll": "back" if "rollback" in parts else "forward",
        "takes_turn": takes_turn,
        "control_plane": control_plane,
        # The first etcd host goes first, since it alone can speak for a worker's lost etcd certificate.
        "signers": [each for each in dict.fromkeys((*etcd[:1], *control_plane, *etcd)) if each != host],
        "first_etcd": etcd[0] if etcd else "",
        "role": {
            "libraries": {
                "install": variables.flag("day2_install_requirements", True),
                "wheelhouse": variables.input_path("day2_wheelhouse"),
                "lasting": "check" not in parts,
            },
            "restart_consumers": turns.restart_consumers(variables),
            "offers_rollback": not asked & {*_UNDO, *_CARE},
            "has_handler": has_handler or bool(asked & set(_RESTARTS)),
        },
        "etcd_cert_dir": _etcd_cert_dir(variables),
        "renews": renews,
        "certificates": {
            **(_due(variables) if judged or "check" in asked else {}),
            **(_renewal(variables) if renews else {}),
            "signed": answers(csr_dir, host, variables.warnings),
            "cas": ["etcd-ca"] if "etcd" in parts and not renews_all else None,
            "sans": {"apiserver": sans.get(APISERVER, []), "etcd": sans.get(ETCD, [])},
        },
        "csr_dir": csr_dir,
        "sign_tasks": _sign_tasks(variables) if renews else "",
        "key": keys.encryption(variables, is_kubespray, "encryption" in parts)
        if "encryption" in asked
        else keys.after_restore(is_kubespray)
        if "restored_keys" in asked
        else keys.tokens(variables)
        if "rotate_sa_key" in asked
        else {},
        "restart": turns.restart(variables) if rolls else {},
        "worker_batch": variables.count("day2_worker_batch") if rolls else 0,
        "flags": {name: each for name, each in flags.items() if each},
        "kubelet": node,
        "flagged": {part: [name for name in _RESTARTS[part] if flags.get(name)] for part in _WITH_FLAGS},
        "turn": {
            "components": [name for name in ALL if any(name in _RESTARTS.get(part, ()) for part in parts)],
            "dependents": [APISERVER] if "etcd" in parts else [],
            "force": rolls and variables.flag("day2_force_restart") and not _ROTATIONS & asked,
            "sans": {name: each for name, each in sans.items() if each and renews},
            "pacing": turns.pacing(variables, is_kubespray) if rolls else {},
            "recovers": "recover" in parts,
            "defer": rolls and not asked & set(_UNDO) and variables.flag("day2_defer_restart"),
            "persist": rolls and host in control_plane and variables.flag("day2_persist_config", True),
        },
        # Certificates are renewed when the cluster is down, too.
        "must_record": bool(asked & _RECORDING) or any(sans.values()),
        "records_kubelet": rolls and in_cluster and variables.flag("day2_persist_config", True),
        "plan_file": variables.local_path("day2_plan_file") if rolls else "",
        "undo": next((_UNDO[part] for part in parts if part in _UNDO), _ROLLBACK),
        "inventory": {
            "lines": inventory_lines(wanted, flagged, judged if renews else (), secrets.mask)
            if is_kubespray and takes_turn and not {"recover", "rotate_ca"} & asked
            else {},
            "is_kubespray": is_kubespray,
            "files": [each["path"] for each in wanted.files] if APISERVER in flagged else [],
            "named": [each["path"] for each in node.get("wish", {}).get("files", [])],
            "refreshes_etcd_certs": renews and variables.flag("force_etcd_cert_refresh", True),
        },
        "discovery": _discovery(variables) if "discovery" in parts and in_cluster else {"wanted": False},
        "report": _report(variables) if "check" in asked else {},
        "timer": _timer(wanted, takes_turn, is_kubespray, "timer" in asked) if asked & {"timer", "check"} else {},
        "rollback_run": variables.text("day2_rollback_run") if "rollback" in asked else "",
        "revives": "recover" in parts,
        "backup": etcd_care.backup(variables) if "backup" in asked else {},
        "restore": etcd_care.restore(variables) if "restore" in asked else {},
        "force_defrag": variables.flag("day2_force_defrag") if "defrag" in asked else bool(asked & _REWRITES),
        "member": etcd_care.member(variables, etcd or control_plane, in_play) if "replace_member" in asked else {},
    }
    return _for_rotation(settings, variables) if "rotate_ca" in asked else settings


def _for_rotation(settings: dict[str, Any], variables: Variables) -> dict[str, Any]:
    """A stage reissues only what it must."""
    stage = variables.choice("day2_ca_stage", ("trust", "issue", "retire", "abort", "extend"))
    ca = variables.choice("day2_ca", (*CA_NAMES, "all") if stage == "extend" else tuple(CA_NAMES))
    cas = list(CA_NAMES.values()) if ca == "all" else [CA_NAMES[ca]]
    return {
        **settings,
        "certificates": {**settings["certificates"], "cas": cas, "names": None, "force": False},
        "rotation": {
            "moves": [TURN_BACK, stage] if stage == "abort" else [stage],
            "cert_file": variables.text("day2_new_ca_cert"),
            "key_file": variables.text("day2_new_ca_key"),
            "validity": variables.duration("day2_ca_validity"),
            "restarts_workloads": ca == "kubernetes" and variables.flag("day2_restart_workloads"),
        },
        "undo": settings["undo"] if stage in ("trust", "issue") else _ROLLBACK if stage == "extend" else "",
        # A CA that has run out has taken the cluster down with it.
        "revives": stage == "extend",
    }


def _kubelet(wanted: Wanted, parts: Sequence[str], is_kubespray: bool, secrets: Secrets) -> dict[str, Any]:
    """With `turn`, what its roll asks for in place of the role's own. Empty if it needs none."""
    variables, lines = wanted.variables, ""
    if "kubelet" in parts:
        names_files = any(str(each).startswith("/") for each in texts(variables.raw(kubelet.CONFIG)))
        wish = kubelet.wish(variables, wanted.files if names_files else [])
        if wish and is_kubespray:
            lines = kubelet.for_kubespray(variables, wish["fields"])
            wish["unkept"] = kubelet.unkept_by_kubespray(variables, wish["fields"])
    else:
        rotates = "rotate_ca" in parts and variables.text("day2_ca") == "kubernetes" and kubelet.serves(variables)
        wish = {"fields": {}, "serves": True} if rotates else {}
    if not wish and list(parts) == ["kubelet"]:
        variables.warnings.append(f"A host with neither {kubelet.CONFIG} nor {kubelet.SERVING} is left alone.")
    force = list(parts) == ["kubelet"] and variables.flag("day2_force_restart")
    turn = {"components": [KUBELET], "dependents": [], "force": force, "sans": {}, "persist": False}
    return {"wish": wish, "turn": turn, "lines": secrets.mask(lines)} if wish else {}


def _sign_tasks(variables: Variables) -> str:
    name = "day2_sign_tasks"
    if variables.text(name) and variables.text("day2_csr_dir"):
        raise Day2Error(f"Both {name} and day2_csr_dir are set. Keep one.")
    return str(_VAULT) if variables.text(name) == "vault" else turns.task_file(variables, name)


def _due(variables: Variables) -> dict[str, Any]:
    return {
        "renew_before": variables.duration("day2_renew_before") or "30d",
        "kubelet_serving": variables.flag("day2_renew_kubelet_serving"),
    }


def _renewal(variables: Variables) -> dict[str, Any]:
    return {
        "validity": variables.duration("day2_validity"),
        "force": variables.flag("day2_force_renew"),
        "names": [name for name in variables.names("day2_cert_names") if name != "all"] or None,
        "rotate_keys": variables.flag("day2_rotate_keys"),
    }


def _timer(wanted: Wanted, takes_turn: bool, is_kubespray: bool, installs: bool) -> dict[str, Any]:
    """`check` only compares an installed timer with these, so a fault in them is its `error` and stops nothing."""
    variables = wanted.variables
    try:
        sans = {"apiserver": wanted.sans(APISERVER), "etcd": wanted.sans(ETCD)}
        renewal = {**_due(variables), **_renewal(variables), "sans": sans}
        return timer.wanted(variables, renewal, takes_turn, is_kubespray, installs)
    except Day2Error as error:
        if installs:
            raise
        return {"error": str(error)}


def _etcd_cert_dir(variables: Variables) -> str:
    return variables.text("etcd_cert_dir", variables.text("etcd_config_dir", "/etc/ssl/etcd") + "/ssl")


def _discovery(variables: Variables) -> dict[str, Any]:
    kubespray = variables.flag("kubeadm_use_file_discovery", variables.flag("remove_anonymous_access"))
    wanted = variables.flag("day2_discovery", kubespray or variables.flag("__day2_discovery_default"))
    path = variables.text("kube_config_dir", "/etc/kubernetes") + "/cluster-info-discovery-kubeconfig.yaml"
    own = {"server": variables.text("day2_discovery_server"), "token": variables.text("day2_discovery_token")}
    return {"wanted": wanted, "path": path, **own, "plain_copy": path if wanted and not any(own.values()) else ""}


def _report(variables: Variables) -> dict[str, Any]:
    fail_on = variables.names("day2_fail_on")
    for status in set(fail_on) - set(_STATUSES):
        raise Day2Error(f"day2_fail_on has {status}. It takes {', '.join(_STATUSES)}.")
    graceful = bool(Wanted(variables).graceful(APISERVER))
    return {
        "dir": variables.local_path("day2_report_dir"),
        "fail_on": fail_on,
        "graceful_shutdown": graceful,
        "compare_hashes": variables.flag("day2_compare_hashes"),
    }
