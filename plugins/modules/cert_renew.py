#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cert_renew
short_description: Reissue the certificates that are due
version_added: 1.0.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Renews what is due, lacks a wanted SAN or was deleted. The new certificate copies the old one, and keeps its key.
  - Where the CA's key is not on the host, it returns a request for M(day2.kubeadm.cert_sign) or an outside CA.
  - It restarts nothing; M(day2.kubeadm.component_restart) does. If one file cannot be handled, none is written.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
  - day2.kubeadm._common.run
attributes:
  idempotent:
    support: full
    details: Unless O(force=true).
options:
  renew_before:
    description: A certificate is due when less than this is left. It needs a unit, as in V(30d), V(720h) or V(4w).
    type: str
    default: 30d
  sans:
    description:
      - Names and addresses that must be present. A certificate that lacks one is due.
      - A map from a certificate's name to a list, where the key V(etcd) means etcd's serving and peer certificates.
        A plain list is for those in O(names), or else for C(apiserver).
    type: raw
  names:
    description: Only these certificates. By default, all.
    type: list
    elements: str
  cas:
    description: Only the certificates under these CAs. By default, all.
    type: list
    elements: str
    choices: [ca, etcd-ca, front-proxy-ca]
  validity:
    description: The lifetime of a new certificate, capped at its CA's end. By default, the same as the old one's.
    type: str
  force:
    description: Renew even what is not due. A certificate that the kubelet rotates is still left to it.
    type: bool
    default: false
  rotate_keys:
    description: Give each renewed certificate a new private key of the same type.
    type: bool
    default: false
  kubelet_serving:
    description: Also remake the kubelet's self-signed serving certificate.
    type: bool
    default: false
  stage:
    description:
      - Leave the new files in the state folder, for M(day2.kubeadm.component_restart) to install in the host's turn.
      - Use this on a live cluster. etcd and the API server pick up an installed certificate at once, with no gate.
    type: bool
    default: false
  stage_id:
    description: Keeps these staged files apart, for the restart that has the same id.
    type: str
  signed:
    description: Answers to earlier requests, as PEM by certificate name. Each is checked before it is used.
    type: dict
"""

EXAMPLES = r"""
- name: Stage what is due
  day2.kubeadm.cert_renew:
    sans:
      apiserver: [api.example.org]
    stage: true

- name: Install it and restart, one host at a time
  day2.kubeadm.component_restart:
"""

RETURN = r"""
renewed:
  description: The certificates that this call renewed.
  returned: success
  type: list
  elements: str
  sample: [apiserver, admin.conf]
csrs:
  description: Requests for the certificates that this host cannot sign. Pass them on whole.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The certificate.
      type: str
    path:
      description: Its file.
      type: str
    csr:
      description: The request, as PEM.
      type: str
    validity:
      description: The wanted lifetime.
      type: str
    ca_path:
      description: The CA's file on this host.
      type: str
    ca_pins:
      description: The public keys of the CAs that may sign it.
      type: list
    previous:
      description: The certificate that it replaces.
      type: str
    proof:
      description: Shows, for this request's key and this playbook run, that the host holds the old key.
      type: str
reasons:
  description: For each certificate that was considered, why it was or was not renewed.
  returned: success
  type: dict
  sample: {apiserver: 'expires soon, on 2026-03-01'}
staged:
  description: All that now waits to be installed.
  returned: success
  type: list
  elements: str
paths:
  description: The files that are, or will be, replaced.
  returned: success
  type: list
  elements: str
backup:
  description: The folder with the old files, if any were replaced.
  returned: success
  type: str
pending_restarts:
  description: The components whose process has not loaded what is on disk.
  returned: success
  type: list
  elements: str
node_name:
  description: The host's name in the cluster.
  returned: success
  type: str
components:
  description: For each component of the host, whether it C(is_pod), and whether its manifest or env file C(is_amiss).
  returned: success
  type: dict
discovery:
  description: Private. Tells the role C(reconcile) whether the discovery file is due.
  returned: when that role asks
  type: dict
interrupted:
  description: Whether an earlier run was cut short on this host.
  returned: success
  type: bool
etcd_files:
  description: Kubespray's etcd certificates here, for keeping its master copies in step.
  returned: success
  type: dict
clock:
  description: The host's time, in seconds since 1970.
  returned: success
  type: float
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry


def main() -> None:
    spec = {
        **entry.HOST,
        **entry.RUN,
        "renew_before": {"type": "str", "default": "30d"},
        "sans": {"type": "raw"},
        "names": {"type": "list", "elements": "str"},
        "cas": {"type": "list", "elements": "str", "choices": ["ca", "etcd-ca", "front-proxy-ca"]},
        "validity": {"type": "str"},
        "force": {"type": "bool", "default": False},
        "rotate_keys": {"type": "bool", "default": False, "no_log": False},
        "kubelet_serving": {"type": "bool", "default": False},
        "stage": {"type": "bool", "default": False},
        "stage_id": {"type": "str"},
        "signed": {"type": "dict"},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.renewal import Options, run

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
