#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _revive
short_description: Install what is staged and start a host's components, without a quorum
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
    support: none
options:
  step:
    description: Every host installs before any starts.
    type: str
    choices: [install, start]
    required: true
  stage_id:
    description: What to install.
    type: str
"""

EXAMPLES = r"""
# Only this collection's roles call it.
"""

RETURN = r"""
restarted:
  description: The components that were started.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry


def main() -> None:
    spec = {
        **entry.HOST,
        **entry.RUN,
        "step": {"type": "str", "choices": ["install", "start"], "required": True},
        "stage_id": {"type": "str"},
    }
    module = AnsibleModule(spec)
    entry.require_libraries(module)
    from ..module_utils.engine.revive import Options, run

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
