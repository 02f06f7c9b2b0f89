#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _kubelets
short_description: Approve, prove and record for the kubelets, from a control-plane host
version_added: 1.1.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Private to this collection's roles. It may change in any release.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
  - day2.kubeadm._common.run
options:
  step:
    description: Whether one host's turn has ended, or a roll; or whether only to record.
    type: str
    required: true
    choices: [turn, roll, record]
  settings:
    description: What each node should run with.
    type: list
    elements: dict
  hosts:
    description: The names that the inventory gives each host.
    type: dict
  timeout:
    description: How long to wait for a kubelet.
    type: str
    default: 300s
  allow_unsafe_flags:
    description: With V(configz) among them, nothing is proved.
    type: list
    elements: str
  persist:
    description: Record what all nodes share.
    type: bool
    default: true
  all_fields:
    description: Also record the fields that no run of ours has set.
    type: bool
    default: false
"""

EXAMPLES = r"""
# Only this collection's roles call it.
"""

RETURN = r"""

"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry


def main() -> None:
    spec = {
        **entry.HOST,
        **entry.RUN,
        "step": {"type": "str", "required": True, "choices": ["turn", "roll", "record"]},
        "settings": {"type": "list", "elements": "dict"},
        "hosts": {"type": "dict"},
        "timeout": {"type": "str", "default": "300s"},
        "allow_unsafe_flags": {"type": "list", "elements": "str"},
        "persist": {"type": "bool", "default": True},
        "all_fields": {"type": "bool", "default": False},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.features.kubelet.proof import Options
    from ..module_utils.features.kubelet.steps import run

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
