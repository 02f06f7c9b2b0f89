#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_env_reconcile
short_description: Bring an etcd that systemd runs to the wanted flags
version_added: 1.0.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Edits the unit's env file and keeps all else in it. The module takes a snapshot, restarts the member when the quorum
    allows, checks that it is healthy, and rolls back if it is not.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
  - day2.kubeadm._common.run
  - day2.kubeadm._common.restart
  - day2.kubeadm._common.flags
options:
  unit:
    description: The systemd unit that runs the etcd member.
    type: str
    choices: [etcd, etcd.service, etcd-events, etcd-events.service]
    default: etcd
"""

EXAMPLES = r"""
- name: Serve metrics
  day2.kubeadm.etcd_env_reconcile:
    extra_args:
      listen-metrics-urls: http://127.0.0.1:2381
"""

RETURN = r"""
changes:
  description: The flags that changed, each with C(name), C(before) and C(after).
  returned: always
  type: list
  elements: dict
  sample: [{name: v, before: null, after: '2'}]
lasting:
  description: For the component, what kubeadm's configuration must say for an upgrade to keep its flags.
  returned: success
  type: dict
flags:
  description: The staged flags, if any, in the form that the option C(flags) of M(day2.kubeadm.component_restart)
    takes. Pass them on in check mode, where nothing is stored.
  returned: with O(stage=true)
  type: dict
restarted:
  description: The components that were restarted, or in check mode would be.
  returned: always
  type: list
  elements: str
  sample: [etcd, kube-apiserver]
reloaded:
  description: With O(restart_policy=reload), the components that loaded new files without a restart.
  returned: always
  type: list
  elements: str
  version_added: 1.1.0
reasons:
  description: For each component, why it needed a restart.
  returned: always
  type: dict
seconds:
  description: How long each component took to restart and become healthy, and the C(total).
  returned: always
  type: dict
  sample: {etcd: 4.1, total: 4.6}
lock:
  description: The lock that was held. V(cluster), V(host) if etcd could not hold the cluster's lock, or V(none) if none
    was needed.
  returned: always
  type: str
backup:
  description: The folder with the old files, if any were replaced.
  returned: always
  type: str
snapshots:
  description: The snapshots taken before etcd's flags changed.
  returned: always
  type: list
  elements: str
witnesses:
  description:
    - The result of each smoke test. One of V(passed), V(failed), V(failed before) (it already failed before the
      change), V(broken outside) (the change is not the cause), V(waived) (by O(allow_unsafe_flags)) and V(skipped).
  returned: always
  type: dict
  sample: {old-tokens: passed, kubelet-w1: failed before}
  version_added: 1.1.0
rolled_back:
  description: Whether a change failed and was undone.
  returned: always
  type: bool
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry


def main() -> None:
    spec = {
        **entry.HOST,
        **entry.RESTART,
        **entry.FLAGS,
        "unit": {
            "type": "str",
            "choices": ["etcd", "etcd.service", "etcd-events", "etcd-events.service"],
            "default": "etcd",
        },
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.features.flags.reconcile import Options, run
    from ..module_utils.turns import FEATURES

    entry.finish(module, Options, lambda options: run(options, FEATURES))


if __name__ == "__main__":
    main()
