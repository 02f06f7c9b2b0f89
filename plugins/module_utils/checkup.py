"""Collect cert_check's result for a host: its certificates, diagnosis, archives, timer and keys."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from .config.components import APISERVER
from .features.certificates import check
from .features.diagnosis import diagnose
from .features.key_rotation import report
from .features.timer import archives, drift
from .records import Json


@dataclass(frozen=True)
class Options(check.Options):
    # `check` writes nothing on a host, even when it fails.
    keeps_log: ClassVar[bool] = False
    compare_hashes: bool = False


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
        found.update(report.describe(options.host))
    return found
