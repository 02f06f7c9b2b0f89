#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _peer_files
short_description: Bring the files that a control-plane pod lacks from another host
version_added: 1.2.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Private to this collection's roles. It may change in any release.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
  - day2.kubeadm._common.run
options:
  step:
    description: The host that lacks files gives its public key, each peer offers its copies, and that host stages them.
    type: str
    required: true
    choices: [key, offer, stage]
  missing:
    description: By component, the missing files' paths in the pod.
    type: dict
  public_key:
    description: What the files are encrypted for.
    type: str
  offers:
    description: Each peer's answer.
    type: dict
  stage:
    description: Whether this call stages files for a turn.
    type: bool
    default: false
  stage_id:
    description: The run whose turn installs them.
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
        "step": {"type": "str", "required": True, "choices": ["key", "offer", "stage"]},
        "missing": {"type": "dict"},
        "public_key": {"type": "str", "no_log": False},
        "offers": {"type": "dict"},
        "stage": {"type": "bool", "default": False},
        "stage_id": {"type": "str"},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.features.flags.peer_files import Options, run

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
