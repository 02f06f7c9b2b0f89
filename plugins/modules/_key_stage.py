#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _key_stage
short_description: Take a step of a key's rotation
version_added: 1.1.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Private to this collection's roles. It may change in any release.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
  - day2.kubeadm._common.run
  - day2.kubeadm._common.restart
options:
  step:
    description: What to do.
    type: str
    required: true
    choices: [observe, node, create, move, finalize, rewrite, workloads, plan_defrag, end_defrag]
  kind:
    description: Which key.
    type: str
    choices: [encryption, service-account]
  desired:
    description: What the operator has asked for.
    type: dict
  receivers:
    description: The addresses to encrypt the new key for, by host.
    type: dict
  target:
    description: The keys, and which signs and is accepted.
    type: dict
  sealed:
    description: The new key, encrypted for this host.
    type: str
  etcd_hosts:
    description: How many hosts of this run have an etcd member.
    type: int
  stage:
    description: Set for the step V(move), so that the roll's plan knows of its files.
    type: bool
    default: false
  stage_id:
    description: Where to stage.
    type: str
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
        **entry.RESTART,
        "step": {
            "type": "str",
            "required": True,
            "choices": [
                "observe",
                "node",
                "create",
                "move",
                "finalize",
                "rewrite",
                "workloads",
                "plan_defrag",
                "end_defrag",
            ],
        },
        "kind": {"type": "str", "choices": ["encryption", "service-account"]},
        "desired": {"type": "dict"},
        "receivers": {"type": "dict"},
        "target": {"type": "dict"},
        "sealed": {"type": "str"},
        "etcd_hosts": {"type": "int"},
        "stage": {"type": "bool", "default": False},
        "stage_id": {"type": "str"},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.features.key_rotation.steps import Options, run

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
