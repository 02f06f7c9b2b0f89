"""From a host's variables and the parts of the work that a role asks for, to the modules' options."""

from __future__ import annotations

import glob
import os
from typing import Any, Mapping, Sequence

from ..module_utils.config.components import ALL, APISERVER, CA_NAMES, ETCD, ETCDS, LEASE_HOLDERS
from ..module_utils.errors import Day2Error, FormatError
from ..module_utils.node import files
from ..module_utils.pki.certificates import bundle, load_certificates
from . import groups as inventory
from .stages import TURN_BACK
from .variables import Variables
from .wanted import Wanted

# part: the components that it may restart
_RESTARTS = {
    "renew": ALL,
    "rollout": ALL,
    "recover": ALL,
    "rotate_ca": ALL,
    "rollback": (),
    "etcd": ETCDS,
    "control_plane": (APISERVER, *LEASE_HOLDERS),
}
_STATUSES = ("due", "expired", "not_yet_valid", "missing", "invalid")
_KUBESPRAY_MARKS = (
    "etcd_deployment_type",
    "kube_network_plugin",
    "container_manager",
    "kube_cert_dir",
    "etcd_extra_vars",
)


def settings_for(
    host: str, groups: Mapping[str, Sequence[str]], variables: Variables, parts: Sequence[str]
) -> dict[str, Any]:
    control_plane, etcd = inventory.members(groups, "kube_control_plane"), inventory.members(groups, "etcd")
    if not control_plane and not etcd:
        raise Day2Error(
            "The inventory has no hosts in kube_control_plane or etcd. Add those groups, and kube_node for workers."
        )
    in_cluster = any(host in inventory.members(groups, name) for name in inventory.CLUSTER)
    rotates = "rotate_ca" in parts
    takes_turn = host in (*control_plane, *etcd)
    parts = [
        part for part in parts if (in_cluster or takes_turn) and (part != "control_plane" or host in control_plane)
    ]
    wanted = Wanted(variables)
    sans = {name: wanted.sans(name) for name in (APISERVER, ETCD)}
    flagged = [name for part in ("etcd", "control_plane") if part in parts and takes_turn for name in _RESTARTS[part]]
    flags = {name: wanted.flags(name) for name in flagged}
    renews_all = bool({"renew", "recover", "rotate_ca"} & set(parts))
    settings = {
        "parts": parts,
        # A failed roll halts all later ones of the play, but must not halt its own rollback.
        "roll": "back" if "rollback" in parts else "forward",
        "takes_turn": takes_turn,
        "control_plane": control_plane,
        "signers": [each for each in dict.fromkeys((*control_plane, *etcd)) if each != host],
        "only_for": None if takes_turn else list(dict.fromkeys((host, variables.text("kube_override_hostname", host)))),
        "first_etcd": etcd[0] if etcd else "",
        "libraries": {
            "install": variables.flag("day2_install_requirements", True),
            "wheelhouse": variables.local_path("day2_wheelhouse"),
            "lasting": "check" not in parts,
        },
        "etcd_cert_dir": _etcd_cert_dir(variables),
        "renews": renews_all or "etcd" in parts,
        "certificates": {
            **_renewal(variables, host),
            "cas": ["etcd-ca"] if "etcd" in parts and not renews_all else None,
            "sans": {"apiserver": sans[APISERVER], "etcd": sans[ETCD]},
        },
        "csr_dir": variables.local_path("day2_csr_dir"),
        "restart": {
            "timeout": variables.duration("day2_restart_timeout") or "300s",
            "drain_grace": variables.duration("day2_drain_grace") or "2s",
            "allow_downtime": variables.choice("day2_allow_downtime", ("auto", "never", "always")),
        },
        "turn": {
            "components": [name for name in ALL if any(name in _RESTARTS.get(part, ()) for part in parts)],
            "dependents": [APISERVER] if "etcd" in parts else [],
            "force": variables.flag("day2_force_restart") and "rotate_ca" not in parts,
            "flags": {name: each for name, each in flags.items() if each},
            "sans": {
                name: each for name, each in sans.items() if each and (renews_all or (name == ETCD and "etcd" in parts))
            },
        },
        "defer": variables.flag("day2_defer_restart") and not {"recover", "rotate_ca", "rollback"} & set(parts),
        "persist": variables.flag("day2_persist_config", True) and host in control_plane,
        "inventory_lines": wanted.inventory_lines(flagged)
        if any(variables.raw(name) is not None for name in _KUBESPRAY_MARKS)
        else {},
        "refreshes_etcd_certs": variables.flag("force_etcd_cert_refresh", True),
        "discovery": _discovery(variables) if "discovery" in parts and in_cluster else {"wanted": False},
        "report": _report(variables),
        "revives": "recover" in parts,
    }
    return _for_rotation(settings, variables) if rotates else settings


def _for_rotation(settings: dict[str, Any], variables: Variables) -> dict[str, Any]:
    """A stage reissues only what it must, and the flag that it sets for a while is not for kubeadm to keep."""
    stage = variables.choice("day2_ca_stage", ("trust", "issue", "retire", "abort", "extend"))
    ca = variables.choice("day2_ca", (*CA_NAMES, "all") if stage == "extend" else tuple(CA_NAMES))
    cas = list(CA_NAMES.values()) if ca == "all" else [CA_NAMES[ca]]
    return {
        **settings,
        "certificates": {**settings["certificates"], "cas": cas, "names": None, "force": False},
        "rotation": {"moves": [TURN_BACK, stage] if stage == "abort" else [stage]},
        "persist": False,
        "inventory_lines": {},
        # A CA that has run out has taken the cluster down with it.
        "revives": stage == "extend",
    }


def _renewal(variables: Variables, host: str) -> dict[str, Any]:
    return {
        "renew_before": variables.duration("day2_renew_before") or "30d",
        "validity": variables.duration("day2_validity"),
        "force": variables.flag("day2_force_renew"),
        "names": [name for name in variables.names("day2_cert_names") if name != "all"] or None,
        "rotate_keys": variables.flag("day2_rotate_keys"),
        "kubelet_serving": variables.flag("day2_renew_kubelet_serving"),
        "signed": _answers(variables.local_path("day2_csr_dir"), host),
    }


def _answers(folder: str, host: str) -> dict[str, str]:
    answers = {}
    for path in sorted(glob.glob(f"{glob.escape(os.path.join(folder, host))}/*.crt")) if folder else ():
        try:
            answers[os.path.basename(path)[: -len(".crt")]] = bundle(
                load_certificates(files.read(path) or b"")
            ).decode()
        except FormatError as error:
            raise Day2Error(
                f"{path} cannot be read: {error}. Nothing was changed. Put the CA's answer there again."
            ) from None
    return answers


def _etcd_cert_dir(variables: Variables) -> str:
    return variables.text("etcd_cert_dir", variables.text("etcd_config_dir", "/etc/ssl/etcd") + "/ssl")


def _discovery(variables: Variables) -> dict[str, Any]:
    kubespray = variables.flag("kubeadm_use_file_discovery", variables.flag("remove_anonymous_access"))
    return {
        "wanted": variables.flag("day2_discovery", kubespray or variables.flag("__day2_discovery_default")),
        "path": variables.text("kube_config_dir", "/etc/kubernetes") + "/cluster-info-discovery-kubeconfig.yaml",
    }


def _report(variables: Variables) -> dict[str, Any]:
    fail_on = variables.names("day2_fail_on")
    for status in set(fail_on) - set(_STATUSES):
        raise Day2Error(f"day2_fail_on has {status}. The statuses are {', '.join(_STATUSES)}.")
    return {"dir": variables.local_path("day2_report_dir"), "fail_on": fail_on}
