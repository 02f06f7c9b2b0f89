"""Other hosts' names and addresses, as the inventory gives them."""

from __future__ import annotations

from typing import Any, Collection, Mapping

from ansible.errors import AnsibleError
from jinja2 import Undefined

from . import groups, roster
from .run_folder import shared_note

_ADDRESSES = ("access_ip", "ip", "access_ip6", "ip6", "ansible_host")


def value_of(variables: Mapping[str, Any], name: str) -> str | None:
    """Empty if it is not set, and None if it cannot be evaluated. Before 2.19, Ansible then gives the template."""
    try:
        value = variables.get(name)
        text = "" if value is None else str(value)
    except AnsibleError:
        return None
    return None if isinstance(value, Undefined) or "{{" in text else text


def address_of(host: str, variables: Mapping[str, Any]) -> tuple[str, bool]:
    """Where its peers reach it, and whether facts could give a better answer."""
    values = [value_of(variables, name) for name in _ADDRESSES]
    best = next((index for index, value in enumerate(values) if value), len(values))
    return [*map(str, values), host][best], None in values[:best]


def names_by_host(variables: Mapping[str, Any], hosts: Collection[str]) -> dict[str, list[str]]:
    """Other hosts' variables are slow to get, so one fork does it for all."""
    with shared_note("names", *hosts) as note:
        for host in hosts if not note else ():
            own = variables["hostvars"][host]
            values = (value_of(own, name) for name in ("kube_override_hostname", *_ADDRESSES))
            note[host] = [name.lower() for name in (host, *filter(None, values))]
        return dict(note)


def of_others(variables: Mapping[str, Any], own: Collection[str], only_trusted_word: bool = False) -> list[str]:
    """All that stands for some other host of the cluster, the node names that they report included."""
    hosts, trusted = groups.cluster(variables["groups"]), groups.turn_takers(variables["groups"])
    names = set()
    for host, given in names_by_host(variables, hosts).items():
        if host not in own:
            heard = host in trusted or not only_trusted_word
            names |= {host.lower(), host.lower().partition(".")[0]}
            names |= {*given, str(roster.said_by(host).get("node_name", host))} if heard else set()
    return sorted(names)
