"""The cert_info filter."""

from __future__ import annotations

from typing import Any

from ..module_utils.config.durations import duration, iso, utc_now
from ..module_utils.pki.certificates import Certificate, chain_to, leaf_first
from ..module_utils.pki.status import Needs, judge
from ..plugin_utils.report.filtering import certificates_in, exported

DOCUMENTATION = r"""
name: cert_info
short_description: Read the fields of a certificate
version_added: 1.0.0
author: The day2.kubeadm contributors
description:
  - Describes a certificate as M(day2.kubeadm.cert_check) does, so a list of answers suits the other filters.
  - The status goes by the controller's clock, and by those of the certificate's issuers that are in the same text.
    Neither its key nor its trust is checked.
options:
  _input:
    description: PEM text with one or more certificates. A private key in it is ignored.
    type: str
    required: true
  renew_before:
    description: The status is V(due) when less than this is left. A number and a unit, such as V(720h) or V(4w).
    type: str
    default: 30d
  bundle:
    description:
      - Return a list of every certificate in the text.
      - Otherwise the answer is about the end certificate, or about the first CA where there are only CAs.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Read the names in a certificate
  ansible.builtin.set_fact:
    apiserver_names: "{{ (lookup('ansible.builtin.file', 'apiserver.crt') | day2.kubeadm.cert_info).sans }}"

- name: List the subjects in a CA bundle
  ansible.builtin.set_fact:
    trusted: "{{ pem | day2.kubeadm.cert_info(bundle=true) | map(attribute='subject') }}"
  vars:
    pem: "{{ lookup('ansible.builtin.file', 'ca.crt') }}"
"""

RETURN = r"""
_value:
  description: The certificate's fields, or with O(bundle=true) a list of them. Times are ISO 8601 in UTC.
  type: raw
  sample:
    name: kube-apiserver
    subject: CN=kube-apiserver
    issuer: CN=kubernetes
    sans: [kubernetes.default, 192.0.2.10]
    usages: [serverAuth]
    serial: 5F3A9C01
    key_type: RSA
    key_size: 2048
    signature_algorithm: sha256WithRSAEncryption
    fingerprint_sha256: 3b1f6c0e9a7d4528b6e0c1f2a39d8e7745c0b19a2f6d3e8c7a5b4091d2e3f6a8
    is_ca: false
    not_before: "2030-01-01T00:00:00Z"
    not_after: "2031-01-01T00:00:00Z"
    expires: "2031-01-01T00:00:00Z"
    days_left: 306
    status: ok
    reason: expires on 2031-01-01
"""


def cert_info(pem: Any, *, renew_before: str = "30d", bundle: bool = False) -> Any:
    found, margin, now = certificates_in(pem), duration(renew_before, "renew_before"), utc_now()
    described = []
    for cert in found if bundle else leaf_first(found)[:1]:
        issuers = _issuers(cert, found)
        verdict = judge(cert, issuers, Needs(), margin, now)
        described.append(
            {
                "name": cert.common_name,
                **cert.fields(now),
                "expires": iso(min(each.not_after for each in (cert, *issuers))),
                "status": verdict.status,
                "reason": verdict.reason,
            }
        )
    return described if bundle else described[0]


def _issuers(cert: Certificate, found: list[Certificate]) -> list[Certificate]:
    """Return a certificate's chain of issuers, as far up as `found` has them."""
    tops = [each for each in found if not any(each.issued_by(ca) for ca in found if ca.subject != each.subject)]
    return chain_to(cert, found, tops) or []


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return exported(cert_info)
