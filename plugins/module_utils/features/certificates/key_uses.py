"""Find other uses of a certificate's private key. A key that has one must stay when the certificate is renewed."""

from __future__ import annotations

import os

from ...config.args import items
from ...config.components import APISERVER
from ...errors import FormatError
from ...node.certificate_status import CertificateStatus
from ...node.host import Host
from ...node.inventory import locations
from ...node.token_keys import keys_in
from ...pki.keys import pin

_TOKEN_FLAGS = ("service-account-key-file", "service-account-signing-key-file", "service-account-private-key-file")


def other_use(host: Host, status: CertificateStatus) -> str | None:
    """Say what else depends on this certificate's key, or return None.

    Service-account keys are matched by content as well as by path, since a flag may name a copy of the key or its
    public half.
    """
    own = os.path.realpath(status.key_path) if status.key_path else None
    for component in host.components.values():
        named = [(flag, path) for flag in _TOKEN_FLAGS for path in items(component.flags, flag)]
        for flag, path in named:
            real = os.path.realpath(component.host_path(path))
            try:
                is_shared = real == own or (status.key and pin(status.key.public_key()) in keys_in(host, real))
            except FormatError as error:
                return f"{error}, so it is unknown whether service-account tokens depend on this key"
            if is_shared:
                return f"a new one would void the service-account tokens of {component.name} (--{flag})"
        if component.name == APISERVER and status.location.job == "apiserver" and _verifies_with_tls_key(named):
            return f"without --{_TOKEN_FLAGS[0]}, {APISERVER} verifies service-account tokens with it"
    twins = (location for location in locations(host) if location.name != status.location.name and location.key_path)
    twin = next((location for location in twins if os.path.realpath(location.key_path) == own), None)
    return f"it is also the key of {twin.path}" if twin else None


def _verifies_with_tls_key(named: list[tuple[str, str]]) -> bool:
    return bool(named) and _TOKEN_FLAGS[0] not in dict(named)
