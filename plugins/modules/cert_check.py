#!/usr/bin/python
# Copyright (c) 2026, the day2.kubeadm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cert_check
short_description: Report the certificates that a host uses, its pending restarts, and what is wrong there
version_added: 1.0.0
author: The day2.kubeadm contributors (!UNKNOWN)
description:
  - Finds certificates through the host's own manifests, units and kubelet, so a file that nothing uses is not missing.
  - It needs no API server, kubeadm or etcdctl, and changes nothing.
extends_documentation_fragment:
  - day2.kubeadm._common
  - day2.kubeadm._common.host
attributes:
  diff_mode:
    support: N/A
options:
  renew_before:
    description: A certificate is due when it has less time left than this. Give a unit, as in V(30d), V(720h) or V(4w).
    type: str
    default: 30d
  sans:
    description:
      - The DNS names and IP addresses that certificates must have. A certificate that lacks one is due.
      - A map from a certificate's name to a list, where the key V(etcd) means etcd's serving and peer certificates.
        A plain list is for C(apiserver).
    type: raw
  paths:
    description: Report only these files, which may be certificates or kubeconfigs, and no pending restarts or findings.
    type: list
    elements: path
  compare_hashes:
    description: If this host runs etcd's leader, compare the hashes of the members' data. Each member reads its whole
      database for that.
    type: bool
    default: false
    version_added: 1.1.0
"""

EXAMPLES = r"""
- name: Find what expires within two months
  day2.kubeadm.cert_check:
    renew_before: 60d
  register: found

- name: Name it
  ansible.builtin.debug:
    msg: "{{ found.certificates | rejectattr('status', 'eq', 'ok') | map(attribute='name') }}"
"""

RETURN = r"""
certificates:
  description: One entry for each certificate. What cannot be read from a file is null.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: kubeadm's name for the certificate, or else its file's name.
      type: str
    path:
      description: The file that holds the certificate.
      type: str
    subject:
      description: The subject, as in RFC 4514.
      type: str
    issuer:
      description: The issuer, as in RFC 4514.
      type: str
    sans:
      description: The certificate's DNS names and IP addresses.
      type: list
    usages:
      description: Which of V(serverAuth) and V(clientAuth) the certificate allows.
      type: list
    serial:
      description: The serial number, in hexadecimal.
      type: str
    key_type:
      description: One of V(RSA), V(EC), V(Ed25519), V(Ed448) and V(other).
      type: str
      version_added: 1.1.0
    key_size:
      description: The public key's size in bits. For V(EC), that of its curve.
      type: int
      version_added: 1.1.0
    signature_algorithm:
      description: How its issuer signed it, as OpenSSL names it. A rare algorithm is given as its OID.
      type: str
      sample: sha256WithRSAEncryption
      version_added: 1.1.0
    fingerprint_sha256:
      description: The SHA-256 digest of the certificate, in lower-case hexadecimal without colons.
      type: str
      version_added: 1.1.0
    is_ca:
      description: Whether the certificate is a CA.
      type: bool
    not_before:
      description: When the certificate becomes valid, in ISO 8601 and UTC.
      type: str
    not_after:
      description: When the certificate expires, in ISO 8601 and UTC.
      type: str
    expires:
      description: The earliest expiry of the certificate and the CAs above it.
      type: str
    days_left:
      description: Whole days until the certificate itself expires.
      type: int
    status:
      description: One of V(ok), V(due), V(expired), V(not_yet_valid), V(missing) and V(invalid).
      type: str
    reason:
      description: Why the certificate has its status.
      type: str
    used_by:
      description: The components and other static pods that load the certificate.
      type: list
    renewed_by:
      description: What renews the certificate. V(renew) and V(rotate_ca) are the playbooks of those names, and
        V(kubelet) is the kubelet itself. V(opt_in) is a renewal that asks for the kubelet's serving certificate, and
        V(owner) is whoever put the file there.
      type: str
pending_restarts:
  description: The components whose process has not loaded what is on disk.
  returned: success
  type: list
  elements: str
  sample: [etcd, kube-apiserver]
restart_reasons:
  description: For each component with a pending restart, why it needs one.
  returned: success
  type: dict
  sample: {etcd: it has not loaded /etc/kubernetes/pki/etcd/peer.crt}
rotations:
  description: The CAs that are being replaced, each with the stage that this host has reached.
  returned: success
  type: dict
  sample: {kubernetes: trust}
runs:
  description: The runs for which this host has backups, oldest first.
  returned: success
  type: list
  elements: str
  sample: [20260301T101500Z-5d41a2]
findings:
  description:
    - What is wrong on this host, apart from certificates. The role C(check) adds what differs between hosts.
    - Each has a C(kind), V(unhealthy) or V(drift); its C(hosts); and a C(message) that ends with the next step.
    - Where a playbook mends it with no decision of yours, C(fix) names that playbook.
  returned: success
  type: list
  elements: dict
  version_added: 1.1.0
etcd:
  description:
    - For each etcd cluster that this host is in or uses, its C(members). For this host's own C(member), also
      C(cluster_id), C(leader), C(alarms), C(db_size_bytes) and C(quota_bytes), if etcd's JSON gateway answers.
  returned: success
  type: dict
  version_added: 1.1.0
keys:
  description:
    - The API server's keys. Each has a C(kind), V(encryption) or V(service-account); a C(name); C(used_for), which is
      empty if the key only decrypts or verifies; and C(since), the latest time at which it can have been added.
  returned: on a control-plane host
  type: list
  elements: dict
  version_added: 1.1.0
key_rotations:
  description: The kinds of key that are being replaced, each with the stage that this host has reached.
  returned: on a control-plane host
  type: dict
  version_added: 1.1.0
missing_files:
  description: The absent or empty files without which a control-plane pod cannot start.
  returned: success
  type: list
  elements: str
  version_added: 1.2.0
has_timer:
  description: Whether the timer for unattended renewal is installed here.
  returned: success
  type: bool
  version_added: 1.2.0
last_backup:
  description: When the timer last made an archive here, in seconds since 1970, or 0 if it has made none.
  returned: if the timer is to make archives
  type: int
  version_added: 1.1.0
cluster_name:
  description: kubeadm's clusterName, from the controller-manager's flags or else from admin.conf.
  returned: on a control-plane host whose files tell it
  type: str
  version_added: 1.4.0
endpoint:
  description: The API's URL in admin.conf.
  returned: on a control-plane host whose files tell it
  type: str
  version_added: 1.4.0
version:
  description: The tag of the API server's image.
  returned: on a control-plane host whose files tell it
  type: str
  sample: v1.34.3
  version_added: 1.4.0
etcd_files:
  description: Kubespray's etcd certificates on this host, for comparing them with the copies on the first etcd host.
  returned: success
  type: dict
notes:
  description: Other things that need attention, such as a duplicate manifest.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import entry


def main() -> None:
    spec = {
        **entry.HOST,
        "renew_before": {"type": "str", "default": "30d"},
        "sans": {"type": "raw"},
        "compare_hashes": {"type": "bool", "default": False},
        "paths": {"type": "list", "elements": "path"},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    entry.require_libraries(module)
    from ..module_utils.checkup import Options, run

    entry.finish(module, Options, run)


if __name__ == "__main__":
    main()
