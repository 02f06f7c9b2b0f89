#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cert_sign
short_description: Sign certificate requests on a host that holds the CA's key
version_added: 1.0.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Signs the requests that M(day2.kubeadm.cert_renew) returns on other hosts. No key leaves its host.
  - It writes nothing, and never signs a CA certificate.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
attributes:
  diff_mode:
    support: N/A
  idempotent:
    support: none
    details: Each call makes new certificates.
options:
  requests:
    description:
      - The requests to sign, as entries of RV(day2.kubeadm.cert_renew#module:csrs).
      - A request that you write yourself needs C(name), C(csr) (PEM) and C(ca) (V(ca), V(etcd-ca) or
        V(front-proxy-ca)), and may have C(validity).
    type: list
    elements: dict
    required: true
  stage_id:
    description: Sign with the CAs as they will be once the files staged under this id are installed.
    type: str
  only_for:
    description:
      - The names of the host that made the requests. Give them for a host that you do not trust with the whole cluster.
      - That host can then get a kubelet's client certificate in one of these names. It can also renew a kubelet's or an
        etcd client's certificate whose key it proves to hold, in the same playbook run, unless that certificate is
        another host's.
    type: list
    elements: str
  validity:
    description:
      - With O(only_for), the lifetime to give. By default, what the host asks for, up to a year or its earlier
        certificate's lifetime if that is longer.
    type: str
"""

EXAMPLES = r"""
- name: Find what this worker cannot sign
  day2.kubeadm.cert_renew:
    stage: true
  register: due

- name: Sign it on a control-plane host
  day2.kubeadm.cert_sign:
    requests: "{{ due.csrs }}"
    only_for: ["{{ inventory_hostname }}"]
  delegate_to: "{{ groups.kube_control_plane[0] }}"
  register: answer

- name: Hand it back
  day2.kubeadm.cert_renew:
    signed: "{{ answer.certificates }}"
    stage: true
"""

RETURN = r"""
certificates:
  description: The new certificates, as PEM by name. In check mode the texts are empty.
  returned: success
  type: dict
limits:
  description: Private. For each of a worker's requests, which CAs may sign it and for how long.
  returned: success
  type: dict
  version_added: 1.1.0
vetted:
  description: With O(only_for), the SHA-256 of each request that asks only for the host's own identity, whether or not
    it was signed.
  returned: success
  type: list
  elements: str
unsigned:
  description: The requests for which this host has no CA key.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry


def main() -> None:
    spec = {
        **entry.HOST,
        "requests": {"type": "list", "elements": "dict", "required": True},
        "stage_id": {"type": "str"},
        "only_for": {"type": "list", "elements": "str"},
        "validity": {"type": "str"},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.features.certificates.sign import Options, run

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
