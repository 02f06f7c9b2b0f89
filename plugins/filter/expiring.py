"""The expiring filter."""

from __future__ import annotations

from typing import Any

from ..module_utils.config.durations import duration, utc_now
from ..plugin_utils.report.filtering import exported
from ..plugin_utils.report.inputs import as_hosts
from ..plugin_utils.report.statuses import UNDATED, certificate_statuses

DOCUMENTATION = r"""
name: expiring
short_description: List the certificates that will not last
version_added: 1.0.0
author: The day2.kubeadm contributors
description:
  - Keeps the certificates that expire within O(within), themselves or through their CA, by the controller's clock.
  - Hosts of unknown state and certificates that are missing, invalid or not yet valid are always kept, and come first.
    An empty answer therefore means that everything was read and will last.
options:
  _input:
    description:
      - The results of M(day2.kubeadm.cert_check) for one host, a map of host names to such results, the parsed
        C(report.json), or a list of certificates.
      - The result of a task that failed, was skipped or could not reach its host counts as a host of unknown state.
    type: raw
    required: true
  within:
    description: How far to look ahead. A number and a unit, such as V(720h) or V(4w).
    type: str
    default: 30d
  host:
    description: The host's name, where the input does not give one.
    type: str
    default: ""
"""

EXAMPLES = r"""
# `checked` is the registered result of day2.kubeadm.cert_check.
- name: Name what will not last for two months
  ansible.builtin.set_fact:
    short_lived: "{{ checked | day2.kubeadm.expiring('60d') | map(attribute='name') }}"

- name: Find the hosts that need attention this week
  ansible.builtin.set_fact:
    urgent_hosts: "{{ report | day2.kubeadm.expiring('1w') | map(attribute='host') | unique }}"
  vars:
    report: "{{ lookup('ansible.builtin.file', 'report.json') | from_json }}"
"""

RETURN = r"""
_value:
  description:
    - The certificates, soonest expiry first, each with C(host) added.
    - A host of unknown state has one entry, with the C(status) V(unknown), a C(reason), and an empty C(name).
  type: list
  elements: dict
"""


def expiring(results: Any, within: str = "30d", *, host: str = "") -> list[dict[str, Any]]:
    deadline = utc_now() + duration(within, "within")
    return [
        {"name": "", **each.entry, "host": each.host}
        for each in certificate_statuses(as_hosts(results, host))
        if each.status in UNDATED or not each.expires or each.expires <= deadline
    ]


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return exported(expiring)
