"""A place where a certificate belongs."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from typing import Callable

from ..pki.trust import Edge

CA, PAIR, KUBECONFIG = "ca", "pair", "kubeconfig"
KUBELET_CLIENT, KUBELET_SERVING = "kubelet.conf", "kubelet-serving"
KUBESPRAY_NAME = re.compile(r"(member|admin|node)-(.+)")


@dataclass(eq=False)
class CertificateLocation:
    name: str
    kind: str
    path: str
    key_path: str = ""
    # Each edge is a program that verifies this certificate, with the CA file that it uses.
    edges: list[Edge] = field(default_factory=list)
    usages: list[str] = field(default_factory=list)
    used_by: list[str] = field(default_factory=list)
    # Which of ca, etcd-ca and front-proxy-ca it belongs with; one file may serve several. Empty for an extra:
    # a certificate that a standard cluster lacks.
    families: list[str] = field(default_factory=list)
    # kubeadm's name for the certificate with this purpose, such as etcd-peer.
    job: str = ""
    # Certificates that stand inside a config file.
    inline: bytes = b""
    # For a kubeconfig: its server's certificate, if that is on this host, and where the files are that it names.
    server: CertificateLocation | None = None
    to_host: Callable[[str], str] | None = None

    @property
    def ca_path(self) -> str:
        """The file in which the certificate's CA is usually found."""
        return self.edges[0].bundle if self.edges else ""

    def named(self, path: str) -> str:
        """Return the path on this host for a path that the kubeconfig names."""
        if path.startswith("/") and self.to_host:
            return self.to_host(path)
        return os.path.join(os.path.dirname(self.path), path) if path else ""


def key_beside(path: str) -> str:
    stem, extension = os.path.splitext(path)
    return f"{stem}-key.pem" if extension == ".pem" else f"{stem}.key"


def is_kubesprays(path: str) -> bool:
    """Return whether a file is named like the etcd certificates that Kubespray keeps for all hosts."""
    return path.endswith(".pem") and bool(KUBESPRAY_NAME.fullmatch(os.path.basename(path)))
