"""Which certificates are due, how they are renewed, and who signs them."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils.config.components import APISERVER, ETCD
from ...module_utils.errors import Day2Error
from ..csr_folder import answers
from .base import Settings, Source, derived, variable
from .variables import Variables

VAULT = "vault"


def _sans(source: Source) -> dict[str, list[str]]:
    return {"apiserver": source.wanted.sans(APISERVER), "etcd": source.wanted.sans(ETCD)}


def _names(source: Source) -> list[str] | None:
    return [name for name in source.variables.names("day2_cert_names") if name != "all"] or None


@dataclass(frozen=True)
class Due(Settings):
    renew_before: str = derived(lambda source: source.variables.duration("day2_renew_before") or "30d")
    kubelet_serving: bool = variable("day2_renew_kubelet_serving", Variables.flag)
    sans: dict[str, list[str]] = derived(_sans)


@dataclass(frozen=True)
class Renewal(Due):
    """The options of cert_renew."""

    validity: str | None = variable("day2_validity", Variables.duration)
    force: bool = variable("day2_force_renew", Variables.flag)
    names: list[str] | None = derived(_names)
    rotate_keys: bool = variable("day2_rotate_keys", Variables.flag)


@dataclass(frozen=True)
class EtcdRenewal(Renewal):
    """The options of cert_renew for the certificates under etcd's CA alone."""

    sans: dict[str, list[str]] = derived(lambda source: {"apiserver": [], "etcd": source.wanted.sans(ETCD)})
    cas: list[str] = derived(lambda _: ["etcd-ca"])


def _sign_tasks(source: Source) -> str:
    variables, name = source.variables, "day2_sign_tasks"
    if variables.text(name) and variables.text("day2_csr_dir"):
        raise Day2Error(f"Both {name} and day2_csr_dir are set. Keep one.")
    return VAULT if variables.text(name) == VAULT else variables.task_file(name)


def _answers(source: Source) -> dict[str, str]:
    return answers(source.variables.local_path("day2_csr_dir"), source.host, source.variables.warnings)


def _node_name(source: Source) -> str:
    """Return a worker's name by the inventory's word. Its own facts must not choose whose certificates it gets."""
    return "" if source.is_trusted else str(source.without_facts("kube_override_hostname") or source.host).lower()


@dataclass(frozen=True)
class Signing(Settings):
    """What happens to the requests that a host cannot sign by itself."""

    csr_dir: str = variable("day2_csr_dir", Variables.local_path)
    # The certificates that wait in that folder, by name.
    answers: dict[str, str] = derived(_answers)
    # A task file, or VAULT.
    tasks: str = derived(_sign_tasks)
    node_name: str = derived(_node_name)
