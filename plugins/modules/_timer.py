#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _timer
short_description: Install or remove the timer for unattended renewal
version_added: 1.0.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Private to this collection's roles. It may change in any release.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
  - day2.kubeadm._common.run
options:
  state:
    description: Whether the timer should exist.
    type: str
    choices: [present, absent]
    default: present
  calendar:
    description: When it fires.
    type: str
    default: daily
  random_delay:
    description: How long each host may wait after that.
    type: str
    default: 1h
  take_over:
    description: Disable Kubespray's timer.
    type: bool
    default: false
  settings:
    description: The options of the renewal and the restart.
    type: dict
  program:
    description: The library as a Python archive, in base64.
    type: str
  program_digest:
    description: That archive's SHA-256, in its place. The module then only says how the installed timer differs.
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
        "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        "calendar": {"type": "str", "default": "daily"},
        "random_delay": {"type": "str", "default": "1h"},
        "take_over": {"type": "bool", "default": False},
        "settings": {"type": "dict"},
        "program": {"type": "str"},
        "program_digest": {"type": "str"},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.features.timer.install import run
    from ..module_utils.features.timer.options import Options

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
