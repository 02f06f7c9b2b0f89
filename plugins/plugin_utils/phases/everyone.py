"""For decisions that no host may be left out of."""

from __future__ import annotations

from typing import Sequence

from ...module_utils.errors import Day2Error
from ..driver.steps import Reports


def reports_of_all(hosts: Sequence[str], reports: Reports, key: str) -> Reports:
    """Return the reports of these hosts, all of which must have given one with that key."""
    absent = [host for host in hosts if key not in reports.get(host, {})]
    if absent:
        raise Day2Error(
            f"Every host must take part, and {', '.join(absent)} does not. Use no --limit or serial, and repair what"
            " failed. Take a host that is gone for good out of the inventory"
        )
    return {host: reports[host] for host in hosts}
