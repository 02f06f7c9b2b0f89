#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_info
short_description: Report etcd's members, leader and health
version_added: 1.0.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Asks every member in etcd's own member list. It runs on a member, or on a host with an API server.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
attributes:
  diff_mode:
    support: N/A
options:
  cluster:
    description: The etcd cluster to report on.
    type: str
    choices: [etcd, etcd-events]
    default: etcd
"""

EXAMPLES = r"""
- name: Ask etcd
  day2.kubeadm.etcd_info:
  register: etcd_state

- name: Require that every member is healthy
  ansible.builtin.assert:
    that: etcd_state.healthy
"""

RETURN = r"""
members:
  description: The members, by name.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The member's name.
      type: str
    id:
      description: The member's id, as etcdctl shows it.
      type: str
    peer_urls:
      description: The member's peer URLs.
      type: list
    client_urls:
      description: The member's client URLs.
      type: list
    learner:
      description: Whether the member is a learner.
      type: bool
    healthy:
      description: Whether the member serves a linearizable read.
      type: bool
    reason:
      description: Why the member is unhealthy. Empty if it is healthy.
      type: str
    version:
      description: The member's version of etcd.
      type: str
    db_size_bytes:
      description: The size of the member's database.
      type: int
    errors:
      description: The alarms that the member reports.
      type: list
leader:
  description: The leader's name, or null.
  returned: success
  type: str
healthy:
  description: Whether all members are healthy.
  returned: success
  type: bool
quorum:
  description: How many voters must be healthy.
  returned: success
  type: int
  sample: 2
spare:
  description: How many more voters can fail without losing the quorum. Negative if there is no quorum.
  returned: success
  type: int
  sample: 1
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry


def main() -> None:
    spec = {
        **entry.HOST,
        "cluster": {"type": "str", "choices": ["etcd", "etcd-events"], "default": "etcd"},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.features.etcd.info import Options, run

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
