#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _cluster_info
short_description: Read the API's address and CA on a control-plane host
version_added: 1.0.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Private to this collection's roles. It may change in any release.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
attributes:
  diff_mode:
    support: N/A
options:
  {}
"""

EXAMPLES = r"""
# Only this collection's roles call it.
"""

RETURN = r"""
server:
  description: The address.
  returned: success
  type: str
ca_data:
  description: The CA, as PEM.
  returned: success
  type: str
port:
  description: The port of the API server itself, which a balancer may not share.
  returned: success
  type: int
source:
  description: V(cluster-info) or V(disk).
  returned: success
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry


def main() -> None:
    spec = {**entry.HOST}
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.features.discovery.cluster_info import HostOptions, run

    entry.finish(module, HostOptions, run)


if __name__ == "__main__":
    main()
