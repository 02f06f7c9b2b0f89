"""Render the report as CSV whose cells stay text in a spreadsheet."""

from __future__ import annotations

import csv
import io
import re

from .statuses import Hosts, certificate_statuses
from .words import printable

_COLUMNS = (
    "host",
    "name",
    "status",
    "reason",
    "expires",
    "days_left",
    "not_before",
    "not_after",
    "path",
    "subject",
    "issuer",
    "sans",
    "usages",
    "is_ca",
    "used_by",
    "renewed_by",
    "key_type",
    "key_size",
    "signature_algorithm",
    "serial",
    "fingerprint_sha256",
    "cluster_name",
)
# These are marked whatever they start with, so that a column has one form.
_HEXADECIMAL = ("serial", "fingerprint_sha256")
# What starts with a letter or a slash is safe, but for truth values and dates such as mar-1.
_SAFE_START = re.compile("[A-Za-z/]")
_VALUE = re.compile(r"(true|false)\s*|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d[\W\d]*", re.I)


def sheet(hosts: Hosts) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(_COLUMNS)
    for each in certificate_statuses(hosts):
        row = {**each.entry, "host": each.host, "cluster_name": hosts[each.host].get("cluster_name")}
        writer.writerow(_cell(column, row.get(column)) for column in _COLUMNS)
    return text.getvalue()


def _cell(column: str, value: object) -> str:
    """Return a cell's text, after an apostrophe if a spreadsheet could take it for a formula, a number or a date."""
    if isinstance(value, list):
        value = " ".join(map(str, value))
    text = "" if value is None else printable(str(value))
    safe = column not in _HEXADECIMAL and _SAFE_START.match(text) and not _VALUE.fullmatch(text)
    return text if safe or not text else f"'{text}"
