"""Read the encryption-at-rest configuration of this host's API server."""

from __future__ import annotations

import logging

from ..config.components import APISERVER
from ..config.encryption import FLAG, Encryption
from ..errors import FormatError, log_and_ignore
from .host import Host

log = logging.getLogger(__name__)

# This file exists from a restore until the restored data has today's keys. `added` has the ids of the archive's keys.
RESTORED_KEYS = "restored_keys.json"


def encryption_of(host: Host) -> Encryption:
    """Return the configuration. A file that cannot be parsed counts as empty, so that a turn can repair it."""
    with log_and_ignore(log, "the encryption configuration counts as empty", FormatError):
        return read_encryption(host)
    return Encryption(None)


def read_encryption(host: Host) -> Encryption:
    """Return the configuration, or raise FormatError if the file cannot be parsed."""
    path = host.components[APISERVER].path(FLAG)
    return Encryption(host.read(path) if path else None)
