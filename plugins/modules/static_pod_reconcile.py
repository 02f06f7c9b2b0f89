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
  - The module refuses what is known to break the node, waits for the new process to be healthy, and rolls back if it
    does not get there.
  - It does not record the change for upgrades; M(day2.kubeadm.kubeadm_config) does.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
  - day2.kubeadm._common.run
  - day2.kubeadm._common.restart
  - day2.kubeadm._common.flags
options:
  component:
    description: The static pod whose flags to change.
    type: str
    choices: [etcd, kube-apiserver, kube-controller-manager, kube-scheduler]
    required: true
  manifest_dir:
    description: The folder with the manifests. By default, the one that the kubelet watches. In any other folder, the
      manifest is written but nothing restarts.
    type: path
  extra_volumes:
    description: Folders or files of the host to mount, as in kubeadm's C(extraVolumes).
    type: list
    elements: dict
  required_flags:
    description: Add the flags that this version of the component cannot do without.
    type: bool
    default: true
  graceful_shutdown:
    description:
      - How long the load balancer needs to notice a failing C(/readyz), such as V(5s). Only for the API server.
      - The module sets the shutdown flags that this version has, and the pod's termination grace period, for which it
        writes a kubeadm patch.
    type: str
    version_added: 1.1.0
  files:
    description:
      - Files to install with the flags. Only those that the component's flags name, directly or through another file,
        are written, and mounted where needed.
    type: list
    elements: dict
    version_added: 1.1.0
    suboptions:
      path:
        description: The file's path on the host.
        type: path
        required: true
      content:
        description: The file's text.
        type: str
        required: true
      mode:
        description: The file's permissions as a number, such as V(0o600).
        type: int
        default: 384
      secret:
        description: Keep the file's text out of diffs and messages.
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
  description: For the component, what kubeadm's configuration must say for an upgrade to keep its flags.
  returned: success
  type: dict
flags:
  description: The staged flags, if any, in the form that the option C(flags) of M(day2.kubeadm.component_restart)
    takes. Pass them on in check mode, where nothing is stored.
  returned: with O(stage=true)
  type: dict
missing_files:
  description: For the component, the absent or empty files that its flags refer to, by their paths in the pod.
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
