"""What `check` writes, and what makes it fail."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils.config.components import APISERVER
from ...module_utils.config.findings import KINDS
from ...module_utils.errors import Day2Error
from .base import Settings, derived, variable
from .variables import Variables

_STATUSES = ("due", "expired", "not_yet_valid", "missing", "invalid", *KINDS)


def _fail_on(variables: Variables, name: str) -> list[str]:
    unknown = [each for each in variables.names(name) if each not in _STATUSES]
    if unknown:
        raise Day2Error(f"{name} has {unknown[0]}. It takes {', '.join(_STATUSES)}.")
    return variables.names(name)


@dataclass(frozen=True)
class Report(Settings):
    folder: str = variable("day2_report_dir", Variables.local_path)
    fail_on: list[str] = variable("day2_fail_on", _fail_on)
    compare_hashes: bool = variable("day2_compare_hashes", Variables.flag)
    cluster_name: str = variable("day2_cluster_name")
    backup_folder: str = variable("day2_backup_dir", Variables.local_path)
    # None, like zero, sets no limit.
    backup_max_age: str | None = variable("day2_backup_max_age", Variables.duration)
    wants_graceful_shutdown: bool = derived(lambda source: bool(source.wanted.graceful(APISERVER)))
