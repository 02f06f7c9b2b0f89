"""The hosts to add and to remove, and the cluster's endpoint."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...module_utils.config.urls import WILDCARDS, endpoint, ip_or_none, is_loopback
from ...module_utils.errors import Day2Error, FormatError
from .base import Settings, Source, derived, variable
from .upgrade import binaries_in
from .variables import Variables

_NAME = r"[a-z0-9]([a-z0-9._-]{0,251}[a-z0-9])?"


def _node(source: Source) -> str:
    name = str(source.without_facts("kube_override_hostname") or "").lower()
    if name and not re.fullmatch(_NAME, name):
        raise Day2Error(f"kube_override_hostname is {name!r}, which is no name for a node. Correct it.")
    return name


def _address(source: Source) -> str:
    given = (str(source.without_facts(name) or "") for name in ("ip", "ip6"))
    return next((each for each in given if ip_or_none(each)), "")


@dataclass(frozen=True)
class Joining(Settings):
    # The node's name and address, if the inventory gives them.
    node: str = derived(_node)
    address: str = derived(_address)
    binaries: list[str] = variable("day2_binaries_dir", binaries_in)
    ignore_preflight_errors: list[str] = variable("day2_ignore_preflight_errors", Variables.names)
    is_kubespray: bool = derived(lambda source: source.is_kubespray)


def _names(variables: Variables, name: str) -> list[str]:
    names = list(dict.fromkeys(each.lower() for each in variables.names(name)))
    if not names:
        raise Day2Error(f"Set {name} to the names of the nodes to remove, such as -e {name}=cp2.")
    odd = [each for each in names if not re.fullmatch(_NAME, each)]
    if odd:
        raise Day2Error(f"{name} has {odd[0]!r}, which is no name of a node. Give whole names, with commas between.")
    return names


@dataclass(frozen=True)
class Removal(Settings):
    names: list[str] = variable("day2_remove_hosts", _names)
    is_kubespray: bool = derived(lambda source: source.is_kubespray)


def _url(variables: Variables, name: str) -> str:
    text = re.sub("^https://|/$", "", variables.text(name).strip().lower())
    problem = Day2Error(f"{name} is {variables.raw(name)!r}. Give HOST:PORT, such as api.example.com:6443.")
    if not re.fullmatch(rf"({_NAME}|\[[0-9a-f:]+\]):[1-9][0-9]{{0,4}}", text):
        raise problem
    try:
        server = endpoint(text)
    except FormatError:
        raise problem from None
    if server.host in WILDCARDS or is_loopback(server.host):
        raise Day2Error(f"{name} is {text}, at which a new node would not reach the cluster. Give another address.")
    return str(server)


@dataclass(frozen=True)
class NewEndpoint(Settings):
    url: str = variable("day2_control_plane_endpoint", _url)
    is_kubespray: bool = derived(lambda source: source.is_kubespray)
