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
_MAX_LIFETIME_SECONDS = 367 * 86400
_RESERVED_NAME = re.compile(r"localhost|kubernetes(\.default)?|.*\.svc(\..*)?|.*\*.*")


def allowed_names(
    hosts: Mapping[str, Json], nodes: Mapping[str, Sequence[str]], api_names: Collection[str], services: Sequence[str]
) -> dict[str, list[str]]:
    """Return the names that each node's certificate may have.

    `nodes` has the addresses that each node reports, which nothing verifies. Each of `hosts` has its `names` in the
    inventory, whether it is `trusted`, and whether it `serves` (has day2_kubelet_serving). A worker's inventory names
    may come from its own facts, so a worker never gets a name that the API or another host has.
    """
    given = {host: _normalized(each["names"]) for host, each in hosts.items()}
    reported = {node: _normalized([node, *addresses]) for node, addresses in nodes.items()}
    allowed = {}
    for node in nodes:
        host = _host_of(node, reported, given)
        if not host or not hosts[host]["serves"]:
            continue
        own = {name for name in reported[node] if ip_or_none(name) or f"{name}.".startswith(f"{node}.")}
        if hosts[host]["trusted"]:
            names = given[host] | (own - _normalized(api_names)) | {node}
        else:
            others = [
                *(given[each] for each in given if each != host),
                *(reported[each] for each in reported if each != node),
            ]
            names = (given[host] | own).difference(_normalized(api_names), *others)
        allowed[node] = sorted(name for name in names if not _is_reserved(name, services))
    return allowed


def refusal_reason(spec: Json, pem: bytes, allowed: Mapping[str, Collection[str]]) -> str | None:
    """Say why a request for the signer kubelet-serving must not be approved, or return None."""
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
    if (
        set(spec.get("usages", [])) - {"key encipherment"} != _USAGES
        or spec.get("expirationSeconds", 0) > _MAX_LIFETIME_SECONDS
    ):
        return "it asks for other usages or a longer life than a kubelet does"
    if not request.sans or request.lacks(name for name in allowed[node] if name in _normalized(request.sans)):
        return "it has no names, or names of the wrong type"
    foreign = sorted(_normalized(request.sans) - set(allowed[node]))
    if foreign or len(request.typed_sans) != len(_normalized(request.sans)):
        return f"{node} asks for {', '.join(foreign or request.sans)}, which is not known to be its own alone"
    return None


def _host_of(node: str, reported: Mapping[str, set[str]], given: Mapping[str, set[str]]) -> str | None:
    """Return a node's inventory host, or None if that is not clear.

    A name decides first. Failing that, an address that no other node claims, of a host that no node is named after.
    """
    named = [host for host in given if node == host.lower()] or [host for host in given if node in given[host]]
    own = (
        reported[node].difference(*(names for each, names in reported.items() if each != node)) if not named else set()
    )
    found = named or [host for host, names in given.items() if names & own and not names & set(reported)]
    return found[0] if len(found) == 1 else None


def _normalized(names: Collection[str]) -> set[str]:
    return {str(ip_or_none(name) or name.lower()) for name in names}


def _is_reserved(name: str, services: Sequence[str]) -> bool:
    """Return whether a name stands for a Service or for any machine, as localhost does."""
    address = ip_or_none(name)
    if not address:
        return bool(_RESERVED_NAME.fullmatch(name))
    is_special = address.is_loopback or address.is_unspecified or getattr(address, "ipv4_mapped", None)
    return bool(is_special or any(address in ipaddress.ip_network(each, False) for each in services))
