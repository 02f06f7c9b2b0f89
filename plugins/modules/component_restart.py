#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: component_restart
short_description: Install staged changes, and restart what has not loaded its files, without an outage
version_added: 1.0.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Takes the cluster's lock, checks etcd's quorum and the other API servers, installs staged files and flags, restarts
    each component that has not loaded what is on disk, and checks that the new process is healthy. This is called the
    host's turn. A roll is the turns of all hosts, one after the other.
  - Smoke tests, such as a request with a service-account token, that passed before the turn must pass after it.
  - If a component does not come up, or a smoke test fails, the module puts back what it changed, checks that the old
    state works, and fails.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
  - day2.kubeadm._common.run
  - day2.kubeadm._common.restart
attributes:
  idempotent:
    support: full
    details: Unless O(force=true).
options:
  components:
    description: The components to consider. By default, all that the host runs. One that the host does not run is
      ignored.
    type: list
    elements: str
    choices: [etcd, etcd-events, kube-apiserver, kube-controller-manager, kube-scheduler, kubelet]
  dependents:
    description: Components to consider besides O(components). They restart when they need to, but O(force) does not
      apply to them.
    type: list
    elements: str
  force:
    description: Also restart components that have loaded everything on disk.
    type: bool
    default: false
  flags:
    description:
      - Flags to apply in the same turn, so that nothing restarts twice.
      - A map from a component to its C(args), C(envs), C(volumes), C(required) and C(insist). These are the options
        C(extra_args), C(extra_envs), C(extra_volumes), C(required_flags) and C(allow_unsafe_flags) of
        M(day2.kubeadm.static_pod_reconcile).
    type: dict
  stage_id:
    description: Also install the files and flags that an earlier task staged with this C(stage_id).
    type: str
  undo_run:
    description: The id of a run whose changes to undo, instead of installing or applying anything. For several runs,
      give their ids with commas, oldest first.
    type: str
  undo_component:
    description: With O(undo_run), undo only that run's latest change of this component's flags or configuration.
    type: str
    choices: [etcd, etcd-events, kube-apiserver, kube-controller-manager, kube-scheduler, kubelet]
    version_added: 1.2.0
  assume_changed:
    description: In check mode, treat these files as changed, since an earlier task would have staged them.
    type: list
    elements: path
  remove_files:
    description: Files to remove at the end of the turn. One that a component or a static pod would still load or mount
      is refused.
    type: list
    elements: path
    version_added: 1.2.0
  survey:
    description: In check mode, only report what is due, and leave the check of etcd's quorum to the real call that
      follows.
    type: bool
    default: false
  roll:
    description: A name for the roll. Once a call has failed, later calls with the same name touch no further host. By
      default, each task is a roll of its own.
    type: str
  parallel:
    description: Do not wait for the other hosts of the play. The cluster's lock still holds. Meant for workers.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Restart whatever has not loaded its files
  day2.kubeadm.component_restart:

- name: Restart the schedulers in any case
  day2.kubeadm.component_restart:
    components: [kube-scheduler]
    force: true
"""

RETURN = r"""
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
installed:
  description: The staged certificates that were installed.
  returned: always
  type: list
  elements: str
changes:
  description: For each component, the flags that changed.
  returned: always
  type: dict
lasting:
  description: For each component, what kubeadm's configuration must say for an upgrade to keep its flags.
  returned: always
  type: dict
down:
  description: The components that were unhealthy before the turn.
  returned: always
  type: list
  elements: str
put_back:
  description: With O(undo_run), the files that are restored, apart from manifests and env files.
  returned: always
  type: list
  elements: str
removed:
  description: Those of O(remove_files) that were removed, or in check mode would be.
  returned: always
  type: list
  elements: str
  version_added: 1.2.0
node_name:
  description: The host's name in the cluster.
  returned: always
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry
from ..module_utils.config.components import ALL


def main() -> None:
    spec = {
        **entry.HOST,
        **entry.RESTART,
        "components": {"type": "list", "elements": "str", "choices": list(ALL)},
        "dependents": {"type": "list", "elements": "str"},
        "force": {"type": "bool", "default": False},
        "flags": {"type": "dict"},
        "stage_id": {"type": "str"},
        "undo_run": {"type": "str"},
        "undo_component": {"type": "str", "choices": list(ALL)},
        "assume_changed": {"type": "list", "elements": "path"},
        "remove_files": {"type": "list", "elements": "path"},
        "survey": {"type": "bool", "default": False},
        "roll": {"type": "str"},
        "parallel": {"type": "bool", "default": False},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.turns import Options, run

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
