#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _prove
short_description: Wait until everything on a host works
version_added: 1.0.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Private to this collection's roles. It may change in any release.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
attributes:
  diff_mode:
    support: N/A
options:
  timeout:
    description: How long to wait.
    type: str
    default: 300s
  ignore:
    description: Components not to wait for.
    type: list
    elements: str
    default: []
  node_lease:
    description: Also wait until the kubelet renews its node's Lease.
    type: bool
    default: false
"""

EXAMPLES = r"""
# Only this collection's roles call it.
"""

RETURN = r"""
proved:
  description: The components that work.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry


def main() -> None:
    spec = {
        **entry.HOST,
        "timeout": {"type": "str", "default": "300s"},
        "ignore": {"type": "list", "elements": "str", "default": []},
        "node_lease": {"type": "bool", "default": False},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.engine.wait_until_healthy import Options, run

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
