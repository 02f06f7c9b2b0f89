"""The keys that this host's API server is given for what it stores."""

from __future__ import annotations

import contextlib

from ..config.components import APISERVER
from ..config.encryption import FLAG, Encryption
from ..errors import FormatError
from .host import Host

# It is there from a restore until the restored data has today's keys. `added` has the ids of the archive's own.
RESTORED_KEYS = "restored_keys.json"


def encryption_of(host: Host) -> Encryption:
    """A file that cannot be parsed counts as one without keys, so that a turn can repair it."""
    with contextlib.suppress(FormatError):
        return read_encryption(host)
    return Encryption(None)


def read_encryption(host: Host) -> Encryption:
    """Raise FormatError if the file cannot be parsed."""
    path = host.components[APISERVER].path(FLAG)
    return Encryption(host.read(path) if path else None)
