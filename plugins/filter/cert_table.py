"""The cert_table filter."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.report.filtering import exported
from ..plugin_utils.report.inputs import as_hosts
from ..plugin_utils.report.table import full_table

DOCUMENTATION = r"""
name: cert_table
short_description: Show certificates as a plain-text table
version_added: 1.0.0
author: The day2.kubeadm contributors
description:
  - Gives a row for each certificate, with the soonest expiry first. Unlike the C(check) playbook, it folds no rows.
  - Pending restarts, CA rotations, notes and the commands to run follow it.
options:
  _input:
    description:
      - The results of M(day2.kubeadm.cert_check) for one host, a map of host names to such results, the parsed
        C(report.json), or a list of certificates.
      - The result of a task that failed, was skipped or could not reach its host counts as a host of unknown state.
    type: raw
    required: true
  host:
    description: The host's name, where the input does not give one.
    type: str
    default: ""
"""

EXAMPLES = r"""
# `checked` is the registered result of day2.kubeadm.cert_check.
- name: Show this host's certificates
  ansible.builtin.debug:
    msg: "{{ (checked | day2.kubeadm.cert_table(host=inventory_hostname)).splitlines() }}"

- name: Make one table of all hosts in the play
  ansible.builtin.set_fact:
    fleet_table: "{{ dict(ansible_play_hosts_all | zip(results)) | day2.kubeadm.cert_table }}"
  vars:
    results: "{{ ansible_play_hosts_all | map('extract', hostvars, 'checked') }}"
  run_once: true
"""

RETURN = r"""
_value:
  description: The table, about 120 columns wide, with no final newline.
  type: str
"""


def cert_table(results: Any, *, host: str = "") -> str:
    return "\n".join(full_table(as_hosts(results, host)))


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return exported(cert_table)
