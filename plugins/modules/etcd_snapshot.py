#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_snapshot
short_description: Take a verified snapshot of etcd
version_added: 1.0.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Streams a snapshot from a healthy member and checks its digest. C(etcdutl snapshot restore) can restore it.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
attributes:
  diff_mode:
    support: N/A
  idempotent:
    support: partial
    details: Only with O(path), and without O(overwrite).
options:
  cluster:
    description: The etcd cluster to take the snapshot of.
    type: str
    choices: [etcd, etcd-events]
    default: etcd
  path:
    description: Where on the host to write the snapshot. By default, a new file in the state folder, where the latest
      three are kept.
    type: path
  overwrite:
    description: Replace a file at O(path). Otherwise that file is only verified, and a warning gives its age.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Save etcd
  day2.kubeadm.etcd_snapshot:
    path: /var/backups/before-upgrade.db
"""

RETURN = r"""
path:
  description: The path of the snapshot.
  returned: success
  type: str
size_bytes:
  description: The size of the file. Null in check mode.
  returned: success
  type: int
sha256:
  description: The digest of the database in the snapshot, which etcd appends to the file. Null in check mode.
  returned: success
  type: str
file_sha256:
  description: The digest of the whole file, as C(sha256sum) gives it. Null in check mode.
  returned: success
  type: str
kept:
  description: Whether a file at O(path) was kept, so that no snapshot was taken.
  returned: success
  type: bool
age_seconds:
  description: How old the file is. Null in check mode.
  returned: success
  type: int
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry


def main() -> None:
    spec = {
        **entry.HOST,
        "cluster": {"type": "str", "choices": ["etcd", "etcd-events"], "default": "etcd"},
        "path": {"type": "path"},
        "overwrite": {"type": "bool", "default": False},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.features.etcd.snapshot import Options, run

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
