#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _kubelet
short_description: Stage or report a kubelet's configuration
version_added: 1.1.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Private to this collection's roles. It may change in any release.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
  - day2.kubeadm._common.run
options:
  settings:
    description: The wish.
    type: dict
  stage:
    description: Stage O(settings) for the roll. Otherwise report what the kubelet runs with.
    type: bool
    default: true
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
        "settings": {"type": "dict"},
        "stage": {"type": "bool", "default": True},
        "stage_id": {"type": "str"},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.features.kubelet.stage import Options, run

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
