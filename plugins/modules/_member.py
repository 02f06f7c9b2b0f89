#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _member
short_description: Rebuild the etcd members of a host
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
    choices: [observe, replace]
  peers:
    description: By cluster, where the other members answer.
    type: dict
  force:
    description: Even if nothing is wrong with them.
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
        **entry.RESTART,
        "step": {"type": "str", "required": True, "choices": ["observe", "replace"]},
        "peers": {"type": "dict"},
        "force": {"type": "bool", "default": False},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.features.etcd.replace import Options, run

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
