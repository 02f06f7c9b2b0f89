"""Write certificates and keys into files that may hold more than one of them."""

from __future__ import annotations

import logging
import os
from typing import Any, Sequence

from ..errors import FormatError
from ..pki.certificates import Certificate, bundle, certificates_in
from ..pki.keys import key_pem
from ..pki.pem import blocks, is_key, with_replaced
from .files import Write, owner_of
from .host import Host

log = logging.getLogger(__name__)


def write_pair(host: Host, cert_path: str, chain: Sequence[Certificate], key_path: str, key: Any) -> list[Write]:
    """Return the writes for a certificate and, first, for its key if that is new.

    If one of the two files is missing, it gets the owner of the other. A file that holds both goes on holding both.
    """
    real_cert, real_key = (os.path.realpath(path) if path else "" for path in (cert_path, key_path))
    writes = []
    for path in dict.fromkeys(filter(None, (real_key, real_cert))):
        old = _readable(host, path)
        certs = bundle(chain) if path == real_cert or certificates_in(old) else None
        secret = key_pem(key) if key and (path == real_key or any(map(is_key, blocks(old)))) else None
        if certs or secret:
            other = real_cert if path == real_key else real_key
            mode = 0o600 if path == real_key else 0o644
            writes.append(Write(path, with_replaced(old, certs, secret), mode, owner=owner_of(other)))
    return writes


def _readable(host: Host, path: str) -> bytes:
    try:
        data = host.read(path) or b""
        blocks(data)
    except FormatError as error:
        log.debug("nothing in %s is kept, since it cannot be read: %s", path, error)
        return b""
    return data
