"""Other hosts' names and addresses, as the inventory gives them."""

from __future__ import annotations

import re
from typing import Any, Collection, Mapping

from ansible.errors import AnsibleError
from jinja2 import Undefined

from ..module_utils.config.urls import ip_or_none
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


def for_kubelets(variables: Mapping[str, Any]) -> dict[str, Any]:
    """What each host's serving certificate may name, whether the host is trusted, and whether it is to have one."""
    known, wish = variables["groups"], "day2_kubelet_serving"
    # What a play or a role sets is not among the hosts' own variables.
    for_all = "" if wish in variables["hostvars"][variables["inventory_hostname"]] else value_of(variables, wish)
    with shared_note("kubelet names", for_all) as note:
        for host in groups.cluster(known) if not note else ():
            own = variables["hostvars"][host]
            # A host's facts can pass for these variables, but not for ansible_host or ours.
            given = [each for each in (value_of(own, name) for name in _ADDRESSES) if each and ip_or_none(each)]
            given += filter(None, (value_of(own, name) for name in ("kube_override_hostname", "ansible_host")))
            planted = any("day2_" in name for name in own.get("ansible_facts") or {})
            note[host] = {
                "names": [host, *given, *re.findall(r"[\w.:*-]+", value_of(own, "day2_kubelet_sans") or "")],
                "trusted": host in groups.members(known, "kube_control_plane"),
                "serves": (for_all or value_of(own, wish)) == "cluster" and not planted,
            }
        return dict(note)
