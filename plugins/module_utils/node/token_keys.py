"""The keys that sign and verify service-account tokens on this host."""

from __future__ import annotations

import logging
import os

from ..config.args import items
from ..config.components import APISERVER, CONTROLLER_MANAGER
from ..errors import FormatError, log_and_ignore
from ..pki.keys import load_key, pins_in, public_pem
from .host import Host

log = logging.getLogger(__name__)

_SIGNING = {APISERVER: "service-account-signing-key-file", CONTROLLER_MANAGER: "service-account-private-key-file"}


def signing_files(host: Host) -> list[str]:
    paths = (host.components[name].path(flag) for name, flag in _SIGNING.items() if name in host.components)
    return list(dict.fromkeys(os.path.realpath(path) for path in paths if path))


def verifying_files(host: Host) -> list[str]:
    api = host.components.get(APISERVER)
    paths = [api.host_path(path) for path in items(api.flags, "service-account-key-file")] if api else []
    return list(dict.fromkeys(map(os.path.realpath, paths)))


def signer_pem(host: Host) -> str:
    """Return the public half of the signing key, as PEM, or "" if the key cannot be read."""
    paths = signing_files(host)
    if paths:
        with log_and_ignore(log, f"{paths[0]} cannot be read", FormatError):
            return public_pem(load_key(host.read(paths[0]) or b"").public_key()).decode()
    return ""


def keys_in(host: Host, path: str) -> set[str]:
    """Return the pins (public key hashes) of a file's keys. A file without any is an error that names it."""
    try:
        data = host.read(path)
        found = pins_in(data or b"")
        if not found:
            raise FormatError("it does not exist" if data is None else "it holds no key")
    except FormatError as error:
        raise FormatError(f"{path} cannot be read ({error})") from None
    return found


def accepted(host: Host) -> set[str]:
    """Return the pins of the keys that are known to verify tokens. `unreadable_files` names a damaged file."""
    found: set[str] = set()
    for path in verifying_files(host):
        with log_and_ignore(log, f"{path} cannot be read", FormatError):
            found |= pins_in(host.read(path) or b"")
    return found
