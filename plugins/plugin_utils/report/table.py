"""The fleet as plain text."""

from __future__ import annotations

import textwrap
from typing import Callable, Sequence

from .findings import UNKNOWN, Entry, Finding, Hosts, findings, notes, restarts, rotations, tally
from .fixes import plan
from .words import counted, printable, some

WIDTH = 120
_HEADINGS = ("HOST", "CERTIFICATE", "STATUS", "EXPIRES", "DAYS", "REASON")
# A longer name pushes its own row to the right, not the whole column.
_WIDEST_COLUMN = 44
_NARROWEST_REASON = 30


def table(hosts: Hosts) -> list[str]:
    found = findings(hosts)
    sections = [
        [_summary(hosts, found)],
        _grid([_HEADINGS, *map(_row, found)]) if found else [],
        _remarks("Pending restarts:", hosts, restarts),
        _remarks("Rotations under way:", hosts, rotations),
        _remarks("Notes:", hosts, notes),
        _to_do(hosts, found),
    ]
    # The debug module prints lines as JSON, which would escape every double quote.
    return [line.replace('"', "'") for section in sections if section for line in ("", *section)][1:]


def _summary(hosts: Hosts, found: Sequence[Finding]) -> str:
    counts = tally(found)
    unknown = counts.pop(UNKNOWN, 0)
    statuses = ", ".join(f"{number:,} {status}" for status, number in counts.items())
    return (
        counted(len(hosts), "host")
        + (f" ({unknown:,} unknown), " if unknown else ", ")
        + counted(sum(counts.values()), "certificate")
        + (f": {statuses}" if statuses else "")
    )


def _row(finding: Finding) -> list[str]:
    date = f"{finding.expires:%Y-%m-%d}" if finding.expires else ""
    days = "" if finding.days_left is None else str(finding.days_left)
    reason = finding.text("reason")
    if finding.status in ("missing", "invalid") and finding.text("path") not in reason:
        reason = f"{finding.text('path')}: {reason}"
    cells = [printable(cell) or "-" for cell in (finding.host, finding.text("name"), finding.status, date, days)]
    return [*cells, "" if reason == f"expires on {date}" else printable(reason)]


def _grid(rows: Sequence[Sequence[str]]) -> list[str]:
    *widths, days_width, _ = (min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*rows))
    lines = []
    for *cells, days, reason in rows:
        start = "  ".join([*(cell.ljust(width) for cell, width in zip(cells, widths)), days.rjust(days_width), ""])
        if not reason or len(start) + len(reason) <= WIDTH:
            lines.append((start + reason).rstrip())
        elif WIDTH - len(start) >= _NARROWEST_REASON:
            lines += _wrapped(reason, start, " " * len(start))
        else:
            lines += [start.rstrip(), *_wrapped(reason, "    ", "    ")]
    return lines


def _remarks(heading: str, hosts: Hosts, read: Callable[[Entry], list[str]]) -> list[str]:
    """Each remark once, with all the hosts that it is about."""
    about: dict[str, list[str]] = {}
    for host in sorted(hosts):
        for remark in read(hosts[host]):
            about.setdefault(remark, []).append(host)
    lines = [line for remark, names in about.items() for line in _wrapped(f"{', '.join(names)}: {remark}")]
    return [heading, *lines] if lines else []


def _to_do(hosts: Hosts, found: Sequence[Finding]) -> list[str]:
    lines = []
    for fix, problems in plan(hosts, found).items():
        names = list(dict.fromkeys(host for each in problems.values() for host in each))
        lines += _wrapped(f"{some(names)}: {fix.advice}" if any(names) else fix.advice)
        if fix.command:
            lines.append(f"      {fix.command}")
    return ["To do:", *lines] if lines else []


def _wrapped(text: str, first: str = "  ", others: str = "    ") -> list[str]:
    return textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=others,
        break_long_words=False,
        break_on_hyphens=False,
    )
