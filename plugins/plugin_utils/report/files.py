"""The files of day2_report_dir."""

from __future__ import annotations

import json
from datetime import datetime

from ...module_utils.config.durations import iso
from ...module_utils.config.metrics import metrics
from .findings import cluster_of, findings
from .page import page
from .sheet import sheet
from .statuses import Hosts

FORMAT = 1


def render(hosts: Hosts, now: datetime) -> dict[str, str]:
    """Return the text of each report file, by its name. `now` is in UTC."""
    document = {
        "format": FORMAT,
        "generated": iso(now),
        **cluster_of(hosts),
        "hosts": hosts,
        "findings": findings(hosts),
    }
    return {
        "report.json": json.dumps(document, indent=2) + "\n",
        "report.prom": metrics(hosts, now),
        "report.html": page(hosts, now),
        "report.csv": sheet(hosts),
    }
