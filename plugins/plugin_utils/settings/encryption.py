"""What is wanted of encryption at rest, and whether Kubespray's next run would keep it."""

from __future__ import annotations

import posixpath
from dataclasses import asdict, dataclass, field

from ...module_utils.config import kubespray_encryption
from ...module_utils.config.components import APISERVER
from ...module_utils.config.encryption import FLAG
from ...module_utils.config.kubespray_encryption import ALGORITHM, EXTRA_ARGS, RESOURCES, SWITCH, Inventory
from ...module_utils.errors import Day2Error
from ...module_utils.features.key_rotation.names import RESTORED
from ...module_utils.records import Json
from .base import Settings, Source
from .variables import Variables
from .wanted import Wanted

ENABLED, ROTATE, DISABLED = GOALS = ("enabled", "rotate", "disabled")
_ALGORITHMS = ("secretbox", "aescbc", "aesgcm")


@dataclass(frozen=True)
class Encryption(Settings):
    goal: str
    is_kubespray: bool
    resources: list[str] = field(default_factory=list)
    algorithm: str = ""
    # What Kubespray's variables say of encryption.
    kubespray: Json = field(default_factory=dict)

    @classmethod
    def read(cls, source: Source) -> Encryption | None:
        if source.host not in source.inventory.control_plane:
            return None
        variables = source.variables
        goal = variables.choice("day2_encryption", GOALS)
        resources = [each.lower() for each in variables.names("day2_encryption_resources")]
        resources = resources or _their_resources(variables)
        algorithm = variables.choice(ALGORITHM, _ALGORITHMS) if variables.text(ALGORITHM) else ""
        if not source.is_kubespray and variables.source(SWITCH) is None:
            return cls(goal, False, resources, algorithm)
        inventory = _inventory(source.wanted)
        refusal = kubespray_encryption.goal_refusal(inventory, goal, resources if goal == ENABLED else [])
        if refusal:
            raise Day2Error(f"Not starting day2_encryption={goal}: {refusal}. Nothing was changed.")
        return cls(goal, True, resources, algorithm or "secretbox", asdict(inventory))


@dataclass(frozen=True)
class EncryptionAfterRestore(Encryption):
    """The end of a restore makes no key, and encrypts nothing more than the file says."""

    @classmethod
    def read(cls, source: Source) -> EncryptionAfterRestore | None:
        return cls(RESTORED, source.is_kubespray) if source.host in source.inventory.control_plane else None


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
