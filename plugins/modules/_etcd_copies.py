#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _etcd_copies
short_description: Keep Kubespray's master copies of etcd's certificates in step
version_added: 1.0.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Private to this collection's roles. It may change in any release.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
  - day2.kubeadm._common.run
attributes:
  diff_mode:
    support: N/A
options:
  owner:
    description: The host whose certificates these are.
    type: str
  owner_is_worker:
    description: Whether the inventory does not trust that host with the cluster.
    type: bool
    default: true
  certificates:
    description: On the first etcd host, the certificates to keep, as PEM by name.
    type: dict
  sealed:
    description: Their keys, encrypted for this host.
    type: dict
    default: {}
  seal:
    description: On the owner, the certificates whose keys to encrypt.
    type: list
    elements: str
  public_key:
    description: The public key to encrypt them for.
    type: str
"""

EXAMPLES = r"""
# Only this collection's roles call it.
"""

RETURN = r"""
need_keys:
  description: The certificates that have a new key.
  returned: success
  type: list
  elements: str
public_key:
  description: The public key to encrypt them for.
  returned: success
  type: str
sealed:
  description: The encrypted keys.
  returned: with O(seal)
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry


def main() -> None:
    spec = {
        **entry.HOST,
        **entry.RUN,
        "owner": {"type": "str"},
        "owner_is_worker": {"type": "bool", "default": True},
        "certificates": {"type": "dict"},
        "sealed": {"type": "dict", "default": {}},
        "seal": {"type": "list", "elements": "str"},
        "public_key": {"type": "str", "no_log": False},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.features.certificates.copies import Options, run

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
