"""Prove by its metrics that an API server has reloaded its encryption file."""

from __future__ import annotations

from ... import progress
from ...cluster.access import Access
from ...config.args import is_true, last
from ...config.components import APISERVER
from ...config.encryption import FLAG, RELOAD_FLAG
from ...errors import Day2Error
from ...node import files
from ...node.host import Host
from ...node.static_pod import StaticPod

# Older API servers reload the file too, but no metric says which one they have.
_SINCE = (1, 34)
_METRIC = "apiserver_encryption_config_controller_last_config_info{"


def is_provable(host: Host) -> bool:
    api = host.components[APISERVER]
    version = api.manifest.version if isinstance(api, StaticPod) and api.manifest else None
    return is_true(last(api.flags, RELOAD_FLAG)) and bool(version and version >= _SINCE)


def has_file_on_disk(access: Access) -> bool:
    host = access.host
    label = f'hash="sha256:{files.digest(host.read(host.components[APISERVER].path(FLAG)))}"'
    try:
        api = access.api()
        return bool(api and any(label in line for line in api.samples(_METRIC)))
    except Day2Error as error:
        progress.waiting_for(f"{APISERVER} to say which encryption file it has: {error}")
        return False
