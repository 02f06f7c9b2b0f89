"""Take a snapshot of etcd, for the module etcd_snapshot."""

from __future__ import annotations

import logging
import os
import time
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from ...cluster.access import Access
from ...cluster.snapshots import default_path, take, verify
from ...config.durations import span
from ...engine.host_options import HostOptions
from ...records import Json

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options(HostOptions):
    cluster: str = "etcd"
    path: str = ""
    overwrite: bool = False


def run(options: Options) -> Json:
    host = options.host
    path = options.path or default_path(host, options.cluster)
    if options.path and os.path.exists(path) and not options.overwrite:
        found = _described(path)
        kept = (
            f"{path} exists, so no snapshot was taken. It is {span(timedelta(seconds=found['age_seconds']))} old. Set"
            " overwrite to replace it."
        )
        log.debug("keeping the snapshot %s, which is %d seconds old", path, found["age_seconds"])
        return {**found, "changed": False, "kept": True, "msg": kept, "warnings": [kept]}
    if options.check_mode:
        unknown = dict.fromkeys(("size_bytes", "sha256", "file_sha256", "age_seconds"))
        return {**unknown, "changed": True, "kept": False, "path": path}
    take(Access(host), options.cluster, path)
    return {**_described(path), "changed": True, "kept": False}


def _described(path: str) -> dict[str, Any]:
    database, whole = verify(path)
    return {
        "path": path,
        "size_bytes": os.path.getsize(path),
        "sha256": database,
        "file_sha256": whole,
        "age_seconds": max(0, round(time.time() - os.path.getmtime(path))),
    }
