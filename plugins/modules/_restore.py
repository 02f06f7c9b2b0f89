#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _restore
short_description: Take a step of a restore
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
    choices: [observe, losses, make_room, rehearse, discard, mark, stop, swap, start_etcd, start_the_rest,
      wait_until_healthy, smoke_test, refresh]
  plan:
    description: What the controller has decided.
    type: dict
  sealed:
    description: The archive's keys, encrypted for this host.
    type: str
  folder:
    description: Where the encrypted snapshots have been put.
    type: path
  old_tokens:
    description: What to do if the service-account key has been replaced.
    type: str
  since:
    description: The archive's revision.
    type: int
  is_urgent:
    description: Whether etcd is down, so that the kubelet's eviction thresholds do not hold up the restore.
    type: bool
  refused_by:
    description: The hosts whose rehearsal has failed.
    type: list
    elements: str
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
                "losses",
                "make_room",
                "rehearse",
                "discard",
                "mark",
                "stop",
                "swap",
                "start_etcd",
                "start_the_rest",
                "wait_until_healthy",
                "smoke_test",
                "refresh",
            ],
        },
        "plan": {"type": "dict"},
        "sealed": {"type": "str"},
        "folder": {"type": "path"},
        "old_tokens": {"type": "str", "no_log": False},
        "since": {"type": "int"},
        "is_urgent": {"type": "bool"},
        "refused_by": {"type": "list", "elements": "str"},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.features.restore.steps import Options, run

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
