"""The writes that put a renewed certificate where its users find it."""

from __future__ import annotations

import os
from datetime import datetime
from typing import Any, Sequence

from ...node.certificate_location import KUBECONFIG
from ...node.certificate_status import CertificateStatus
from ...node.files import Link, Write
from ...node.host import Host
from ...node.pairs import write_pair
from ...node.units import OUR_STORE_SUFFIX
from ...node.users import kubeconfig_writes
from ...pki.certificates import Certificate, bundle
from ...pki.keys import key_pem
from ...pki.kubeconfig import CA, CERT, KEY, Kubeconfig, new_kubeconfig
from .rebuild import server_for


def writes_for(
    host: Host, status: CertificateStatus, chain: Sequence[Certificate], key: Any, now: datetime
) -> list[Write]:
    """Return the writes that install `chain` and `key`, or with an empty chain only repair the kubeconfig.

    A key that has not changed is not written.
    """
    new_key = key if chain and key is not status.key else None
    writes = _pair(host, status, chain, key, new_key, now) if chain else []
    if status.location.kind == KUBECONFIG:
        writes += _kubeconfig(host, status, bundle(chain), key_pem(new_key) if new_key else None)
    return writes


def _pair(
    host: Host, status: CertificateStatus, chain: Sequence[Certificate], key: Any, new_key: Any, now: datetime
) -> list[Write]:
    if host.kubelet and status.cert_path == host.kubelet.client_store:
        # The kubelet can rotate its certificate again only if its current file stays a symlink.
        folder = os.path.realpath(host.kubelet.cert_dir)
        dated = f"{folder}/kubelet-client-{now:%Y-%m-%d-%H-%M-%S}{OUR_STORE_SUFFIX}"
        link = Write(f"{folder}/{os.path.basename(status.cert_path)}", Link(dated))
        return [Write(dated, bundle(chain) + key_pem(key)), link]
    return write_pair(host, status.cert_path, chain, status.key_path, new_key)


def _kubeconfig(host: Host, status: CertificateStatus, certs: bytes, new_key: bytes | None) -> list[Write]:
    path, ca = status.location.path, bundle(status.server_cas)
    before = host.read(path)
    config = Kubeconfig(before) if before else new_kubeconfig(server_for(host, status), ca, "default")
    if status.old_ca:
        config.embed(CA, ca)
    if status.repoint:
        config.refer(CERT, status.cert_path)
        config.refer(KEY, status.key_path)
    if certs and not status.cert_path:
        config.embed(CERT, certs)
    if new_key and not status.key_path:
        config.embed(KEY, new_key)
    return kubeconfig_writes(host, path, config)
