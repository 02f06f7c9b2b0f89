"""Other hosts' names and addresses, as the inventory gives them.

Other hosts' variables are slow to get, so one fork reads them for all.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, Collection, Mapping

from ansible.errors import AnsibleError
from jinja2 import Undefined

from ..module_utils.config.urls import ip_or_none
from ..module_utils.records import Json
from .driver.steps import Controller
from .host_facts import HostFacts
from .origins import plain

_ADDRESSES = ("access_ip", "ip", "access_ip6", "ip6", "ansible_host")
_SERVING = "day2_kubelet_serving"


@dataclass
class _Found:
    by_host: dict[str, Any] = field(default_factory=dict)


def value_of(variables: Mapping[str, Any], name: str) -> str | None:
    """Return a variable as text: empty if it is not set, and None if it cannot be evaluated."""
    try:
        value = variables.get(name)
        text = "" if value is None else plain(str(value))
    except AnsibleError:
        return None
    # Before 2.19, Ansible gives the template of what it cannot evaluate.
    return None if isinstance(value, Undefined) or "{{" in text else text


def address_of(host: str, variables: Mapping[str, Any]) -> tuple[str, bool]:
    """Return where its peers reach a host, and whether facts could give a better answer."""
    values = [value_of(variables, name) for name in _ADDRESSES]
    best = next((index for index, value in enumerate(values) if value), len(values))
    return [*map(str, values), host][best], None in values[:best]


def other_api_servers(controller: Controller, has_facts: bool) -> tuple[list[str], list[str]]:
    """Return the other control-plane hosts' addresses, and the hosts whose address needs their facts."""
    hosts, hostvars = controller.inventory.control_plane, controller.vars["hostvars"]
    with controller.state.held(_Found, "addresses", *hosts) as known:
        found = known.by_host or {host: address_of(host, hostvars[host]) for host in hosts}
        unsure = [] if known.by_host else [host for host, (_, needs_facts) in found.items() if needs_facts]
        if has_facts or not unsure:
            known.by_host = found
    own = found.get(controller.host, [None])[0]
    return [address for address, _ in found.values() if address != own], unsure


def names_by_host(controller: Controller, hosts: Collection[str]) -> dict[str, list[str]]:
    with controller.state.held(_Found, "names", *hosts) as known:
        if not known.by_host:
            known.by_host = {host: _names(host, controller.vars["hostvars"][host]) for host in hosts}
        return known.by_host


def of_others(controller: Controller, own: Collection[str], only_trusted_word: bool = False) -> list[str]:
    """Return all that stands for some other host of the cluster, the node names that they report included."""
    names = set()
    for host, given in names_by_host(controller, controller.inventory.cluster).items():
        if host in own:
            continue
        names |= {host.lower(), host.lower().partition(".")[0]}
        if host in controller.inventory.etcd_and_control_plane or not only_trusted_word:
            names |= {*given, controller.state.read(HostFacts, host).node_name or host}
    return sorted(names)


def for_kubelets(controller: Controller) -> dict[str, Json]:
    """Return what each host's serving certificate may name, whether it is to have one, and whether it is trusted."""
    hostvars, inventory = controller.vars["hostvars"], controller.inventory
    # What a play or a role sets is not among the hosts' own variables.
    for_all = "" if _SERVING in hostvars[controller.host] else value_of(controller.vars, _SERVING)
    with controller.state.held(_Found, "kubelets", for_all) as known:
        if not known.by_host:
            known.by_host = {
                host: {**_for_kubelet(host, hostvars[host], for_all), "trusted": host in inventory.control_plane}
                for host in inventory.cluster
            }
        return known.by_host


def _names(host: str, variables: Mapping[str, Any]) -> list[str]:
    values = (value_of(variables, name) for name in ("kube_override_hostname", *_ADDRESSES))
    return [name.lower() for name in (host, *filter(None, values))]


def _for_kubelet(host: str, variables: Mapping[str, Any], serving_for_all: str | None) -> Json:
    # A host's facts can pass for these variables, but not for ansible_host or ours.
    given = [each for each in (value_of(variables, name) for name in _ADDRESSES) if each and ip_or_none(each)]
    given += filter(None, (value_of(variables, name) for name in ("kube_override_hostname", "ansible_host")))
    is_planted = any("day2_" in name for name in variables.get("ansible_facts") or {})
    return {
        "names": [host, *given, *re.findall(r"[\w.:*-]+", value_of(variables, "day2_kubelet_sans") or "")],
        "serves": (serving_for_all or value_of(variables, _SERVING)) == "cluster" and not is_planted,
    }
