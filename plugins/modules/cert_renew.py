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
  - Where the CA's key is not on the host, the module returns a signing request for M(day2.kubeadm.cert_sign) or an
    external CA.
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
    description: A certificate is due when it has less time left than this. Give a unit, as in V(30d), V(720h) or V(4w).
    type: str
    default: 30d
  sans:
    description:
      - The DNS names and IP addresses that certificates must have. A certificate that lacks one is due.
      - A map from a certificate's name to a list, where the key V(etcd) means etcd's serving and peer certificates.
        A plain list is for those in O(names), or else for C(apiserver).
    type: raw
  names:
    description: Renew only the certificates with these names, such as V(apiserver) or V(admin.conf). By default, all.
    type: list
    elements: str
  cas:
    description: Renew only the certificates that these CAs have issued. By default, all.
    type: list
    elements: str
    choices: [ca, etcd-ca, front-proxy-ca]
  validity:
    description: The lifetime of a new certificate, capped at its CA's expiry. By default, the same as the old
      certificate's.
    type: str
  force:
    description: Also renew certificates that are not due. A certificate that the kubelet rotates is still left to the
      kubelet.
    type: bool
    default: false
  rotate_keys:
    description: Give each renewed certificate a new private key of the same type.
    type: bool
    default: false
  kubelet_serving:
    description: Also renew the kubelet's self-signed serving certificate.
    type: bool
    default: false
  stage:
    description:
      - Leave the new files in the state folder. M(day2.kubeadm.component_restart) installs them in the host's turn,
        which is when that host alone may restart its components.
      - Use this on a live cluster. etcd and the API server pick up an installed certificate at once, before anything
        has checked the cluster's health.
    type: bool
    default: false
  stage_id:
    description: A name for the staged files. Only a call of M(day2.kubeadm.component_restart) with the same C(stage_id)
      installs them.
    type: str
  signed:
    description: The signed certificates for the requests in an earlier call's RV(csrs), as PEM by certificate name.
      Each is checked before it is used.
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
  description: Signing requests for the certificates that this host cannot sign. Pass each entry on unchanged.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The certificate's name.
      type: str
    path:
      description: The certificate's file.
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
      description: The digests of the public keys of the CAs that may sign the request.
      type: list
    previous:
      description: The certificate to be replaced, as PEM.
      type: str
    proof:
      description: A signature which shows that the host holds the old key. It is valid only for this request's key and
        this playbook run.
      type: str
reasons:
  description: For each certificate that was considered, why it was or was not renewed.
  returned: success
  type: dict
  sample: {apiserver: 'expires soon, on 2026-03-01'}
staged:
  description: The names of all changes that are now staged and wait to be installed.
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
  description: For each component of the host, C(is_pod), whether it is a static pod, and C(is_amiss), whether its
    manifest or env file needs repair.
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
  description: Kubespray's etcd certificates on this host, for updating the copies on the first etcd host.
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
