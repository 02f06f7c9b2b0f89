#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _ca_stage
short_description: Take one step of a CA's rotation
version_added: 1.0.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Private to this collection's roles. It may change in any release.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
  - day2.kubeadm._common.run
attributes:
  diff_mode:
    support: N/A
  check_mode:
    support: partial
    details: Only the step V(observe) is called in check mode.
options:
  step:
    description: What to do.
    type: str
    choices: [observe, create, extend, move, publish, workloads, clean]
    required: true
  family:
    description: The CA.
    type: str
    choices: [ca, etcd-ca, front-proxy-ca]
    required: true
  receive:
    description: Offer an address at which to receive the new key.
    type: bool
    default: false
  receivers:
    description: The addresses to encrypt the new key for, each with a proof of the present key, by host.
    type: dict
    default: {}
  under_way:
    description: Whether some host has the new CA already.
    type: bool
    default: false
  cert_file:
    description: The user's own new CA.
    type: path
  key_file:
    description: Its key.
    type: path
  validity:
    description: The new CA's lifetime.
    type: str
  target:
    description: The CAs, and which signs and is trusted.
    type: dict
  sealed:
    description: The new key, encrypted for this host.
    type: str
  extending:
    description: Whether the new CA has the old one's key.
    type: bool
    default: false
  timeout:
    description: How long a workload may make no progress.
    type: str
    default: 300s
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
        **entry.RUN,
        "step": {
            "type": "str",
            "choices": ["observe", "create", "extend", "move", "publish", "workloads", "clean"],
            "required": True,
        },
        "family": {"type": "str", "choices": ["ca", "etcd-ca", "front-proxy-ca"], "required": True},
        "receive": {"type": "bool", "default": False},
        "receivers": {"type": "dict", "default": {}},
        "under_way": {"type": "bool", "default": False},
        "cert_file": {"type": "path"},
        "key_file": {"type": "path", "no_log": False},
        "validity": {"type": "str"},
        "target": {"type": "dict"},
        "sealed": {"type": "str"},
        "extending": {"type": "bool", "default": False},
        "timeout": {"type": "str", "default": "300s"},
        "stage": {"type": "bool", "default": False},
        "stage_id": {"type": "str"},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.features.ca_rotation.steps import Options, run

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
