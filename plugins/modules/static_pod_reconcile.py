#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: static_pod_reconcile
short_description: Bring a control-plane pod to the wanted flags
version_added: 1.0.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Edits the existing manifest and keeps all else in it. Probes and ports move with the flags that they depend on.
  - It refuses what is known to break the node, waits for the new process, proves it, and rolls back if that fails.
  - It does not record the change for upgrades; M(day2.kubeadm.kubeadm_config) does.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
  - day2.kubeadm._common.run
  - day2.kubeadm._common.restart
  - day2.kubeadm._common.flags
options:
  component:
    description: The pod.
    type: str
    choices: [etcd, kube-apiserver, kube-controller-manager, kube-scheduler]
    required: true
  manifest_dir:
    description: The manifests' folder. By default, the kubelet's. In any other, the manifest is only written.
    type: path
  extra_volumes:
    description: Folders or files of the host to mount, as in kubeadm's C(extraVolumes).
    type: list
    elements: dict
  required_flags:
    description: Add the flags that this version cannot do without.
    type: bool
    default: true
  graceful_shutdown:
    description:
      - How long the balancer needs to notice a failing C(/readyz), such as V(5s). Only for the API server.
      - It sets the shutdown flags that this version has, and the pod's grace, for which it writes a kubeadm patch.
    type: str
    version_added: 1.1.0
  files:
    description:
      - Files to install with the flags. Only those that its flags lead to are written, and mounted where needed.
    type: list
    elements: dict
    version_added: 1.1.0
    suboptions:
      path:
        description: Where on the host.
        type: path
        required: true
      content:
        description: Its text.
        type: str
        required: true
      mode:
        description: Its permissions as a number, such as V(0o600).
        type: int
        default: 384
      secret:
        description: Keep the text out of diffs and messages.
        type: bool
        default: true
"""

EXAMPLES = r"""
- name: Make the scheduler say more
  day2.kubeadm.static_pod_reconcile:
    component: kube-scheduler
    extra_args:
      v: 2

- name: Stage a flag, to share one restart with whatever else is staged
  day2.kubeadm.static_pod_reconcile:
    component: kube-apiserver
    extra_args:
      profiling: false
    stage: true

- name: Apply it and restart, one host at a time
  day2.kubeadm.component_restart:
"""

RETURN = r"""
changes:
  description: The flags that changed, each with C(name), C(before) and C(after).
  returned: always
  type: list
  elements: dict
  sample: [{name: v, before: null, after: '2'}]
lasting:
  description: For the component, what kubeadm's configuration must say to keep its flags.
  returned: success
  type: dict
flags:
  description: The wish, if one waits, as M(day2.kubeadm.component_restart) takes it in check mode.
  returned: with O(stage=true)
  type: dict
missing_files:
  description: For the component, the absent or empty files that its flags lead to, by their paths in the pod.
  returned: with O(stage=true), if there are any
  type: dict
  version_added: 1.2.0
restarted:
  description: The components that were restarted, or in check mode would be.
  returned: always
  type: list
  elements: str
  sample: [etcd, kube-apiserver]
reloaded:
  description: With O(restart_policy=reload), the components that took up new certificates without a restart.
  returned: always
  type: list
  elements: str
  version_added: 1.1.0
reasons:
  description: Why each needed it.
  returned: always
  type: dict
seconds:
  description: How long each took to be proved, and the C(total).
  returned: always
  type: dict
  sample: {etcd: 4.1, total: 4.6}
lock:
  description: V(cluster), V(host) if etcd could not hold the lock, or V(none) if none was needed.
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
    - What became of each witness. One of V(passed), V(failed), V(failed before), V(broken outside), V(waived) and
      V(skipped).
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
from ..module_utils.config.components import STATIC_PODS


def main() -> None:
    spec = {
        **entry.HOST,
        **entry.RESTART,
        **entry.FLAGS,
        "component": {"type": "str", "choices": list(STATIC_PODS), "required": True},
        "manifest_dir": {"type": "path"},
        "extra_volumes": {"type": "list", "elements": "dict"},
        "required_flags": {"type": "bool", "default": True},
        "graceful_shutdown": {"type": "str"},
        "files": entry.FILES,
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.features.flags.reconcile import Options, run
    from ..module_utils.turns import FEATURES

    entry.finish(module, Options, lambda options: run(options, FEATURES))


if __name__ == "__main__":
    main()
