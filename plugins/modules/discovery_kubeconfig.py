#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: discovery_kubeconfig
short_description: Write or refresh the kubeconfig for kubeadm's file discovery
version_added: 1.0.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Always embeds the CA. A file with the same address and CAs is left alone, and credentials in the file are kept.
  - Before it writes, it verifies the CA, and that the endpoint is among the API server's SANs.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.run
options:
  path:
    description: The path of the kubeconfig on the host.
    type: path
    default: /etc/kubernetes/cluster-info-discovery-kubeconfig.yaml
  state:
    description: Whether the file should exist.
    type: str
    choices: [present, absent]
    default: present
  server:
    description: The API's address. Required with O(state=present).
    type: str
  ca_file:
    description: The CA's file on the host. If neither this nor O(ca_data) is given, C(/etc/kubernetes/pki/ca.crt).
    type: path
  ca_data:
    description: The CA, as PEM or as base64 of PEM.
    type: str
  token:
    description: A bearer token to embed, for clusters without anonymous access. The file then gets the mode 0600.
    type: str
  client_cert_file:
    description: A client certificate on the host, to embed instead of a token. The file then gets the mode 0600.
    type: path
  client_key_file:
    description: The file on the host with the private key of O(client_cert_file).
    type: path
  api_servers:
    description: Addresses of API servers to verify against while O(server) is unreachable.
    type: list
    elements: str
  api_port:
    description: The port of the API servers in O(api_servers).
    type: int
    default: 6443
  verify:
    description: Before writing, check the CA and the name in O(server) against a live API server. If none can be
      reached, the module only warns.
    type: bool
    default: true
  state_dir:
    description: Where backups are kept. By default, C(/var/lib/day2).
    type: path
"""

EXAMPLES = r"""
- name: Keep the discovery file
  day2.kubeadm.discovery_kubeconfig:
    server: https://192.0.2.11:6443
    ca_file: /etc/kubernetes/pki/ca.crt
"""

RETURN = r"""
server:
  description: The address in the file.
  returned: success
  type: str
  sample: https://192.0.2.11:6443
ca_cert_hashes:
  description: For each CA in the file, the value for C(--discovery-token-ca-cert-hash).
  returned: success
  type: list
  elements: str
path:
  description: The path of the kubeconfig.
  returned: success
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry


def main() -> None:
    spec = {
        **entry.RUN,
        "path": {"type": "path", "default": "/etc/kubernetes/cluster-info-discovery-kubeconfig.yaml"},
        "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        "server": {"type": "str"},
        "ca_file": {"type": "path"},
        "ca_data": {"type": "str"},
        "token": {"type": "str", "no_log": True},
        "client_cert_file": {"type": "path"},
        "client_key_file": {"type": "path"},
        "api_servers": {"type": "list", "elements": "str"},
        "api_port": {"type": "int", "default": 6443},
        "verify": {"type": "bool", "default": True},
        "state_dir": {"type": "path"},
    }
    module = AnsibleModule(
        spec,
        supports_check_mode=True,
        required_if=[("state", "present", ["server"])],
        mutually_exclusive=[("ca_file", "ca_data"), ("token", "client_cert_file")],
        required_together=[("client_cert_file", "client_key_file")],
    )
    entry.require_libraries(module)
    from ..module_utils.features.discovery.kubeconfig import Options, run

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
