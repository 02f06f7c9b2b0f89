"""Collect one host's part of an archive: its files, versions and keys."""

from __future__ import annotations

import base64
import logging
import os
import stat

from ...cluster.versions import versions_on
from ...config import archive
from ...config.components import APISERVER
from ...config.encryption import FLAG
from ...errors import FormatError
from ...node import token_keys
from ...node.authorities import main_cas
from ...node.certificate_location import CA
from ...node.host import Host
from ...node.inventory import locations
from ...records import Json

log = logging.getLogger(__name__)


def part_of(host: Host) -> Json:
    """Read every file that defines the host's components or that they load, and the keys of its CAs."""
    needed = [path for each in host.components.values() for path in (each.source, *each.loads())]
    known = [location for location in locations(host) if not location.inline]
    others = [path for location in known for path in (location.path, location.key_path)]
    others += [*host.listing(host.manifest_dir), *host.listing(host.state.path("rotation"))]
    found = {}
    for path in sorted({os.path.realpath(path) for path in (*needed, *others) if path}):
        try:
            data = None if os.path.isdir(path) else host.read(path)
        except FormatError as error:
            log.debug("%s is unreadable, so the archive lacks it: %s", path, error)
            data = None
            needed.append(path)
        if data is not None:
            mode = stat.S_IMODE(os.stat(path).st_mode)
            found[archive.file_name(host.name, path)] = {"mode": mode, "content": base64.b64encode(data).decode()}

    def name(path: str) -> str:
        return archive.file_name(host.name, os.path.realpath(path))

    api = host.components.get(APISERVER)
    keys = {"cas": main_cas(host), "signer": token_keys.signer_pem(host)} if api else {}
    cas = [location for location in known if location.kind == CA and location.families]
    return {
        "files": found,
        "versions": versions_on(host),
        "keys": {**keys, **({"encryption": name(api.path(FLAG))} if api and api.path(FLAG) else {})},
        "unread": [f"{path} on {host.name}" for path in dict.fromkeys(needed) if path and name(path) not in found],
        "ca_keys": {
            family: name(location.key_path) in found for location in reversed(cas) for family in location.families
        },
    }
