"""What the playbook maintain is to do on a host."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

from ...module_utils.config.durations import duration
from ...module_utils.features.maintenance.options import REBOOT_CHOICES
from ...module_utils.records import Json
from .base import Settings, Source, derived, variable
from .variables import Variables

TASKS = "day2_maintenance_tasks"


def _request(source: Source) -> str:
    path = source.variables.task_file(TASKS)
    asked = source.variables.text("day2_reboot").encode() + b"\n" + (Path(path).read_bytes() if path else b"")
    return hashlib.sha256(asked).hexdigest()[:16]


def _reboot_timeout(source: Source) -> float:
    return duration(source.variables.duration("day2_reboot_timeout") or "20m", "").total_seconds()


@dataclass(frozen=True)
class Maintenance(Settings):
    tasks: str = variable(TASKS, Variables.task_file)
    reboot: str = variable("day2_reboot", Variables.choice, REBOOT_CHOICES)
    reboot_timeout: float = derived(_reboot_timeout)
    # A run goes on with an earlier one only if this digest of the work is the same.
    request: str = derived(_request)

    def for_host(self) -> Json:
        return {**self.options("reboot", "request"), "has_tasks": bool(self.tasks)}
