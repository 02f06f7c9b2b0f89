#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _step
short_description: Take one step of an operation
version_added: 1.3.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Private to this collection's roles. It may change in any release.
  - As a task, it does the host's part in the step that is due. On a host, it runs the file in module_utils whose
    C(STEP) is O(name).
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
options:
  name:
    description: The step.
    type: str
  branch:
    description: As a task, the branch of the operation that the host is in, such as its turn.
    type: str
  options:
    description: The fields of that step's C(Options).
    type: dict
    default: {}
"""

from types import ModuleType

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry


def load(name: str) -> ModuleType:
    """Import one step, and none of the others."""
    # Written by `make docs`, down to the raise.
    if name == "backup":
        from ..module_utils.features.backup import steps as backup_step

        return backup_step
    if name == "ca_rotation":
        from ..module_utils.features.ca_rotation import steps as ca_rotation_step

        return ca_rotation_step
    if name == "cluster_info":
        from ..module_utils.features.discovery import cluster_info as cluster_info_step

        return cluster_info_step
    if name == "cluster_view":
        from ..module_utils.features.diagnosis import nodes as cluster_view_step

        return cluster_view_step
    if name == "defrag":
        from ..module_utils.features.etcd import defrag as defrag_step

        return defrag_step
    if name == "drain":
        from ..module_utils.features.drain import steps as drain_step

        return drain_step
    if name == "endpoint":
        from ..module_utils.features.endpoint import steps as endpoint_step

        return endpoint_step
    if name == "etcd_copies":
        from ..module_utils.features.certificates import copies as etcd_copies_step

        return etcd_copies_step
    if name == "hosts":
        from ..module_utils.features.hosts import steps as hosts_step

        return hosts_step
    if name == "inventory_drift":
        from ..module_utils import inventory_drift as inventory_drift_step

        return inventory_drift_step
    if name == "key_rotation":
        from ..module_utils.features.key_rotation import steps as key_rotation_step

        return key_rotation_step
    if name == "kubelet":
        from ..module_utils.features.kubelet import stage as kubelet_step

        return kubelet_step
    if name == "kubelet_cluster":
        from ..module_utils.features.kubelet import steps as kubelet_cluster_step

        return kubelet_cluster_step
    if name == "maintenance":
        from ..module_utils import maintaining as maintenance_step

        return maintenance_step
    if name == "peer_files":
        from ..module_utils.features.flags import peer_files as peer_files_step

        return peer_files_step
    if name == "prove":
        from ..module_utils.engine import wait_until_healthy as prove_step

        return prove_step
    if name == "records":
        from ..module_utils import recording as records_step

        return records_step
    if name == "replace_member":
        from ..module_utils.features.etcd import replace as replace_member_step

        return replace_member_step
    if name == "restore":
        from ..module_utils import restoring as restore_step

        return restore_step
    if name == "restore_objects":
        from ..module_utils.features.objects import steps as restore_objects_step

        return restore_objects_step
    if name == "revive":
        from ..module_utils import reviving as revive_step

        return revive_step
    if name == "timer":
        from ..module_utils.features.timer import install as timer_step

        return timer_step
    if name == "upgrade":
        from ..module_utils.features.upgrade import steps as upgrade_step

        return upgrade_step
    raise LookupError(name)


def main() -> None:
    spec = {
        **entry.HOST,
        "name": {"type": "str"},
        "branch": {"type": "str"},
        "options": {"type": "dict", "default": {}},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    step = load(module.params["name"])
    entry.finish(module, step.Options, step.run)


if __name__ == "__main__":
    main()
