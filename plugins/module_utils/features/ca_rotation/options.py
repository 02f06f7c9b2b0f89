"""The options of a CA rotation's steps."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Mapping

from ...engine.host_options import HostOptions
from ...records import Json


@dataclass(frozen=True)
class Options(HostOptions):
    # observe, create, extend, move, publish, workloads or clean.
    step: str = ""
    # Which CA: ca, etcd-ca or front-proxy-ca.
    family: str = ""
    # For observe: also return a public key, for which the new CA's key can be encrypted.
    receive: bool = False
    # For create, by host: its `public_key`, and a `proof` that it holds the present CA's key.
    receivers: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # Whether some host has the new CA already.
    under_way: bool = False
    # The user's own new CA and its key, as paths on this host. They may have `~` and environment variables.
    cert_file: str = ""
    key_file: str = ""
    # The new CA's lifetime. By default, the same as the old one's.
    validity: str = ""
    # The `old` and the `new` CA as PEM, which of the two is the `signer`, and whether `only` the signer is trusted.
    target: Json = field(default_factory=dict)
    # The new CA's key, encrypted for this host.
    sealed: str = ""
    # Whether the new CA has the old one's key.
    extending: bool = False
    # How long a restarted workload may make no progress.
    timeout: str = "300s"

    @property
    def cert_path(self) -> str:
        return os.path.expanduser(os.path.expandvars(self.cert_file))

    @property
    def key_path(self) -> str:
        return os.path.expanduser(os.path.expandvars(self.key_file))
