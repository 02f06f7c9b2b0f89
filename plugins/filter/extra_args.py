"""The extra_args filter."""

from __future__ import annotations

from typing import Any

from ..module_utils.config.args import as_list, wanted_flags
from ..plugin_utils.origins import plain
from ..plugin_utils.report.filtering import exported

DOCUMENTATION = r"""
name: extra_args
short_description: Turn flags into kubeadm's list of names and values
version_added: 1.0.0
author: The day2.kubeadm contributors
description:
  - Reads flags in any shape that this collection's variables accept, and gives the C(extraArgs) of kubeadm's v1beta4.
  - Numbers and booleans become text, and a list of values becomes a repeated flag. Null stays null.
options:
  _input:
    description:
      - A map of flags, or a list of entries with C(name) and C(value).
      - A name may be written as C(snapshot-count), C(--snapshot-count), C(snapshot_count) or C(ETCD_SNAPSHOT_COUNT).
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Convert flags for a v1beta4 ClusterConfiguration
  ansible.builtin.set_fact:
    apiserver_args: "{{ flags | day2.kubeadm.extra_args }}"
  vars:
    flags:
      profiling: false
      --audit-log-maxage: 30
"""

RETURN = r"""
_value:
  description: The flags, in the order in which each was first named.
  type: list
  elements: dict
  sample: [{name: profiling, value: "false"}, {name: audit-log-maxage, value: "30"}]
"""


def extra_args(flags: Any) -> list[dict[str, str | None]]:
    return as_list(wanted_flags(plain(flags), "the input"))


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return exported(extra_args)
