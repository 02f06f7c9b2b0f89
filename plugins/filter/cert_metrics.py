"""The cert_metrics filter."""

from __future__ import annotations

from typing import Any

from ..module_utils.config.durations import utc_now
from ..module_utils.config.metrics import metrics
from ..plugin_utils.report.filtering import exported
from ..plugin_utils.report.inputs import as_hosts

DOCUMENTATION = r"""
name: cert_metrics
short_description: Show certificates as Prometheus metrics
version_added: 1.0.0
author: The day2.kubeadm contributors
description:
  - Gives the text of C(report.prom), for node_exporter's textfile collector or a Pushgateway.
  - The text holds the time of the call as the time of the check, so a task that writes it reports a change each time.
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
- name: Publish this host's certificates through node_exporter
  ansible.builtin.copy:
    content: "{{ checked | day2.kubeadm.cert_metrics(host=inventory_hostname) }}"
    dest: "{{ textfile_dir }}/day2.prom"
    mode: "0644"
"""

RETURN = r"""
_value:
  description: Metrics in Prometheus's text format.
  type: str
"""


def cert_metrics(results: Any, *, host: str = "") -> str:
    return metrics(as_hosts(results, host), utc_now())


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return exported(cert_metrics)
