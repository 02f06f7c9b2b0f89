"""The keys that this host's API server is given for what it stores."""

from __future__ import annotations

import contextlib

from ..config.components import APISERVER
from ..config.encryption import FLAG, Encryption
from ..errors import FormatError
from .host import Host


def encryption_of(host: Host) -> Encryption:
    path = host.components[APISERVER].path(FLAG)
    with contextlib.suppress(FormatError):
        return Encryption(host.read(path) if path else None)
    return Encryption(None)
