"""The files of day2_report_dir."""

from __future__ import annotations

import json
from datetime import datetime

from ...module_utils.config.durations import iso
from ...module_utils.config.metrics import metrics
from .findings import findings
from .page import page
from .readings import Hosts
from .sheet import sheet

FORMAT = 1


def render(hosts: Hosts, now: datetime) -> dict[str, str]:
    """The text of each file, by its name. `now` is in UTC."""
    document = {"format": FORMAT, "generated": iso(now), "hosts": hosts, "findings": findings(hosts)}
    return {
        "report.json": json.dumps(document, indent=2) + "\n",
        "report.prom": metrics(hosts, now),
        "report.html": page(hosts, now),
        "report.csv": sheet(hosts),
    }
