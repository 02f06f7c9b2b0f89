"""The ca_cert_hash filter."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.report.filtering import certificates_in, exported

DOCUMENTATION = r"""
name: ca_cert_hash
short_description: Compute kubeadm's pin of a CA
version_added: 1.0.0
author: The day2.kubeadm contributors
description:
  - Gives the value of C(kubeadm join --discovery-token-ca-cert-hash), which is the SHA-256 of the CA's public key.
  - The pin stays the same when a CA is extended with the same key.
options:
  _input:
    description: PEM text with one or more certificates. A private key in it is ignored.
    type: str
    required: true
  bundle:
    description: Return a list with the pin of every key in the text, not only the first.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Pin the cluster's CA
  ansible.builtin.set_fact:
    pin: "{{ lookup('ansible.builtin.file', 'ca.crt') | day2.kubeadm.ca_cert_hash }}"

- name: Pin both the old and the new CA during a rotation
  ansible.builtin.set_fact:
    pins: "{{ lookup('ansible.builtin.file', 'ca.crt') | day2.kubeadm.ca_cert_hash(bundle=true) }}"
"""

RETURN = r"""
_value:
  description: C(sha256:) and 64 hexadecimal digits, or with O(bundle=true) a list of those.
  type: raw
"""


def ca_cert_hash(pem: Any, *, bundle: bool = False) -> str | list[str]:
    pins = list(dict.fromkeys(each.pin for each in certificates_in(pem)))
    return pins if bundle else pins[0]


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return exported(ca_cert_hash)
