#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _persist
short_description: Make kubeadm-config say what all control-plane hosts run
version_added: 1.0.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Private to this collection's roles. It may change in any release.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
  - day2.kubeadm._common.run
options:
  step:
    description: Each host compares its settings with the ConfigMap. Then one records for all.
    type: str
    required: true
    choices: [compare, record]
  settings:
    description: The inventory's settings for this host, by component.
    type: dict
  hosts:
    description: What each host has said of its settings in the first step.
    type: list
    elements: dict
  undo_run:
    description: The runs that are being undone.
    type: str
  flags:
    description: In check mode, the flags that would have been staged.
    type: dict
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
        "step": {"type": "str", "required": True, "choices": ["compare", "record"]},
        "settings": {"type": "dict"},
        "hosts": {"type": "list", "elements": "dict"},
        "undo_run": {"type": "str"},
        "flags": {"type": "dict"},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.recording import Options, run

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
