"""Run the user's task files around a turn."""

from __future__ import annotations

from typing import Mapping

from ...module_utils.records import Json
from ..driver.run import Run
from ..driver.steps import has_failed


def run_hook(
    run: Run,
    name: str,
    files: Mapping[str, str],
    entries: Mapping[str, Json],
    failed: Mapping[str, bool] | None = None,
) -> dict[str, str]:
    """Run the file that the variable `name` gives each host, if any, and return the hosts' errors.

    `entries` are the turns, as the plan file has them.
    """
    variables: dict[str, Json] = {host: {"day2_turn": entry} for host, entry in entries.items()}
    for host, has_failed_turn in (failed or {}).items():
        variables[host]["day2_turn_failed"] = has_failed_turn
    reports = run.run_tasks(f"Run {name}", {host: path for host, path in files.items() if path}, variables)
    text = (
        f"A task of {name} has failed, or has not reached its host. Ansible's error is above. No later turn is taken."
    )
    return {host: text for host, report in reports.items() if has_failed(report)}
