"""Which names a kubelet's serving certificate may have. The cluster's CA signs it, so every client believes it."""

from __future__ import annotations

import ipaddress
import re
from typing import Collection, Mapping, Sequence

from ..config.urls import ip_or_none
from ..errors import FormatError
from ..records import Json
from .certificates import NODE, NODES
from .requests import Request

_USAGES = {"digital signature", "server auth"}
_LONGEST = 367 * 86400
_INSIDE = re.compile(r"localhost|kubernetes(\.default)?|.*\.svc(\..*)?|.*\*.*")


def allowed_names(
    hosts: Mapping[str, Json], nodes: Mapping[str, Sequence[str]], api_names: Collection[str], services: Sequence[str]
) -> dict[str, list[str]]:
    """By node. `nodes` has the addresses that each reports, which is its own word.

    Of `hosts`, each has its `names` in the inventory, whether it is `trusted`, and whether it `serves`. A worker's
    names may come from its facts, so they count for no more than its word: never for what the API or another host has.
    """
    given = {host: _plain(each["names"]) for host, each in hosts.items()}
    said = {node: _plain([node, *addresses]) for node, addresses in nodes.items()}
    allowed = {}
    for node in nodes:
        host = _host_of(node, said, given)
        if not host or not hosts[host]["serves"]:
            continue
        own = {name for name in said[node] if ip_or_none(name) or f"{name}.".startswith(f"{node}.")}
        if hosts[host]["trusted"]:
            names = given[host] | (own - _plain(api_names)) | {node}
        else:
            others = [*(given[each] for each in given if each != host), *(said[each] for each in said if each != node)]
            names = (given[host] | own).difference(_plain(api_names), *others)
        allowed[node] = sorted(name for name in names if not _is_inside(name, services))
    return allowed


def refusal_reason(spec: Json, pem: bytes, allowed: Mapping[str, Collection[str]]) -> str | None:
    """Why a request for the signer kubelet-serving must not be approved."""
    user = str(spec.get("username"))
    node = user[len(NODE) :]
    if not user.startswith(NODE) or NODES not in spec.get("groups", []):
        return f"it comes from {user}, which is no node"
    if node not in allowed:
        return f"no host of the inventory with day2_kubelet_serving is the node {node}"
    try:
        request = Request(pem)
    except FormatError as error:
        return str(error)
    if request.common_name != user or request.groups != [NODES] or request.is_ca:
        return f"{user} asks in the name of {request.subject}"
    if set(spec.get("usages", [])) - {"key encipherment"} != _USAGES or spec.get("expirationSeconds", 0) > _LONGEST:
        return "it asks for other usages or a longer life than a kubelet does"
    if not request.sans or request.lacks(name for name in allowed[node] if name in _plain(request.sans)):
        return "it has no names, or names of the wrong type"
    foreign = sorted(_plain(request.sans) - set(allowed[node]))
    if foreign or len(request.typed_sans) != len(_plain(request.sans)):
        return f"{node} asks for {', '.join(foreign or request.sans)}, which is not known to be its own alone"
    return None


def _host_of(node: str, said: Mapping[str, set[str]], given: Mapping[str, set[str]]) -> str | None:
    """By name. Failing that by an address that no other node claims, of a host that no node is named after."""
    named = [host for host in given if node == host.lower()] or [host for host in given if node in given[host]]
    own = said[node].difference(*(names for each, names in said.items() if each != node)) if not named else set()
    found = named or [host for host, names in given.items() if names & own and not names & set(said)]
    return found[0] if len(found) == 1 else None


def _plain(names: Collection[str]) -> set[str]:
    return {str(ip_or_none(name) or name.lower()) for name in names}


def _is_inside(name: str, services: Sequence[str]) -> bool:
    """Whether it stands for a Service, or for any machine."""
    address = ip_or_none(name)
    if not address:
        return bool(_INSIDE.fullmatch(name))
    is_special = address.is_loopback or address.is_unspecified or getattr(address, "ipv4_mapped", None)
    return bool(is_special or any(address in ipaddress.ip_network(each, False) for each in services))
