"""Collect cert_check's result for a host: its certificates, diagnosis, archives, timer and keys."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from .config.components import APISERVER
from .config.encryption import FLAG
from .features.backup import arrivals
from .features.certificates import check
from .features.diagnosis import diagnose
from .features.key_rotation import report
from .features.timer import archives, drift
from .node.identity import cluster_identity
from .records import Json


@dataclass(frozen=True)
class Options(check.Options):
    # `check` writes nothing on a host, even when it fails.
    keeps_log: ClassVar[bool] = False
    compare_hashes: bool = False
    # From the timer: the name that it was installed with.
    cluster_name: str = ""
    # From the controller: whether it has archives, whose names begin with the cluster's uid.
    wants_uid: bool = False


def run(options: Options) -> Json:
    if options.paths is not None:
        return {
            **check.run(options),
            "findings": [],
            "missing_files": [],
            "etcd": {},
            "has_timer": drift.is_installed(options.host),
        }
    found = {**check.run(options), **diagnose.run(options, options.compare_hashes), **archives.newest(options.host)}
    found["has_timer"] = drift.is_installed(options.host)
    if APISERVER in options.host.components:
        found.update(_of_control_plane(options))
        found["findings"] += report.unfinished_encryption(options.host)
    if options.cluster_name:
        found["cluster_name"] = options.cluster_name
    return found


def _of_control_plane(options: Options) -> Json:
    host = options.host
    found = {**report.describe(host), **cluster_identity(host)}
    if options.host_facts:
        found["encryption_file"] = host.components[APISERVER].path(FLAG)
        found["backups"] = arrivals.describe(options.access, options.wants_uid)
    return found
