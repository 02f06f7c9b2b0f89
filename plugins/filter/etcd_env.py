"""The etcd_env filter."""

from __future__ import annotations

from typing import Any

from ..module_utils.config.args import env_name, wanted_flags, without_url_slashes
from ..module_utils.errors import Day2Error
from ..plugin_utils.origins import plain
from ..plugin_utils.report.filtering import exported

DOCUMENTATION = r"""
name: etcd_env
short_description: Turn flags into etcd's environment variables
version_added: 1.0.0
author: The day2.kubeadm contributors
description:
  - Reads flags in any shape that this collection's variables accept, and names each as etcd's C(ETCD_*) variable.
  - A flag that is null is left out. A URL loses its trailing slash, which etcd rejects.
  - A flag with several values is an error, because a variable holds only one.
options:
  _input:
    description:
      - A map of flags, or a list of entries with C(name) and C(value).
      - A name may be written as C(snapshot-count), C(--snapshot-count), C(snapshot_count) or C(ETCD_SNAPSHOT_COUNT).
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Convert flags for Kubespray's etcd_extra_vars
  ansible.builtin.set_fact:
    etcd_extra_vars: "{{ flags | day2.kubeadm.etcd_env }}"
  vars:
    flags:
      quota-backend-bytes: 8589934592
      listen-metrics-urls: http://192.0.2.10:2381
"""

RETURN = r"""
_value:
  description: The variables and their values, as text.
  type: dict
  sample: {ETCD_QUOTA_BACKEND_BYTES: "8589934592", ETCD_LISTEN_METRICS_URLS: "http://192.0.2.10:2381"}
"""


def etcd_env(flags: Any) -> dict[str, str]:
    wanted, _ = without_url_slashes(wanted_flags(plain(flags), "the input"))
    for name, values in wanted.items():
        if values and len(values) > 1:
            raise Day2Error(f"{name} has {len(values)} values, and a variable holds one. Join them with commas.")
    return {env_name(name): values[0] for name, values in wanted.items() if values}


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return exported(etcd_env)
