#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_config
short_description: Read the kubeadm-config ConfigMap, or record settings in it
version_added: 1.0.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - kubeadm writes the manifests afresh from this ConfigMap at every upgrade, so a flag that is not in it is lost then.
  - The configuration keeps its API version, and a concurrent writer's change is never overwritten.
  - It runs on a control-plane host, and uses that host's API server.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
  - day2.kubeadm._common.run
options:
  settings:
    description:
      - The settings to record, as a map from V(etcd), V(kube-apiserver), V(kube-controller-manager) or
        V(kube-scheduler) to its C(args), C(envs), C(volumes) and C(sans). Null removes a flag. Without this option, the
        module only reads.
    type: dict
  confirmed_nodes:
    description: The nodes that are known to run O(settings). If given, nothing is recorded unless all other
      control-plane nodes are seen to run the settings too.
    type: list
    elements: str
  undo_run:
    description: The id of a run. The module undoes what that run recorded in the ConfigMap from this host.
    type: str
"""

EXAMPLES = r"""
- name: Keep the scheduler's flag through upgrades
  day2.kubeadm.kubeadm_config:
    settings:
      kube-scheduler:
        args:
          v: 2
  run_once: true
"""

RETURN = r"""
config:
  description: The ClusterConfiguration after the change.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry


def main() -> None:
    spec = {
        **entry.HOST,
        **entry.RUN,
        "settings": {"type": "dict"},
        "confirmed_nodes": {"type": "list", "elements": "str"},
        "undo_run": {"type": "str"},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.features.flags.persist import Options, run

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
