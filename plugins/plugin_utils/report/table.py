"""Render the report as plain text."""

from __future__ import annotations

import re
import textwrap
from typing import Callable, Sequence

from .findings import cluster_of, findings, overview
from .fixes import plan
from .folding import HostText, common_text, group_similar, grouped
from .statuses import (
    UNKNOWN,
    CertificateStatus,
    Hosts,
    certificate_statuses,
    count_by_status,
    notes,
    restarts,
    rotations,
    urgency,
)
from .words import counted, printable, some

WIDTH = 120
_HEADINGS = ("HOST", "CERTIFICATE", "STATUS", "EXPIRES", "DAYS", "REASON")
# A longer name pushes its own row to the right, not the whole column.
_WIDEST_COLUMN = 44
_NARROWEST_REASON = 30
# Characters of host names: in a cell, and in a list of its own.
_NAMES_IN_CELL, _NAMES_IN_LIST = 24, 5 * WIDTH
_HEALTHY_ROWS = 40
_REMARKS = {"Pending restarts:": restarts, "Rotations under way:": rotations, "Notes:": notes}
# A host may also hold the certificates that Kubespray named after other hosts.
_KUBESPRAY_NAME = re.compile("^(node|member|admin)-.+")


def table(hosts: Hosts) -> list[str]:
    """Return the short report: each problem once with its hosts, then a row for each kind of healthy certificate."""
    found = certificate_statuses(hosts)
    return _joined(
        *_opening(hosts, found),
        _problems([each for each in found if each.status != "ok"]),
        *_remarks(hosts, _folded_remarks),
        _healthy([each for each in found if each.status == "ok"]),
        _to_do(hosts, found),
    )


def full_table(hosts: Hosts) -> list[str]:
    """Return the long report: a row for each certificate, and every host by name."""
    found = certificate_statuses(hosts)
    return _joined(
        *_opening(hosts, found),
        _grid([[each] for each in found]),
        *_remarks(hosts, _full_remarks),
        _to_do(hosts, found),
    )


def _joined(*sections: list[str]) -> list[str]:
    return [line for section in sections if section for line in ("", *section)][1:]


def _opening(hosts: Hosts, found: Sequence[CertificateStatus]) -> list[list[str]]:
    """Return the first sections: the counts, then any findings, then the overview."""
    first, problems, others = _summary(hosts, found), _findings(hosts), list(map(printable, overview(hosts)))
    return [[first], problems, others] if problems else [[first, *others]]


def _summary(hosts: Hosts, found: Sequence[CertificateStatus]) -> str:
    counts = count_by_status(found)
    unknown = counts.pop(UNKNOWN, 0)
    statuses = ", ".join(f"{number:,} {status}" for status, number in counts.items())
    name, has_findings = cluster_of(hosts).get("cluster_name"), any("findings" in each for each in hosts.values())
    return (
        (f"Cluster {printable(name)}: " if name else "")
        + (f"{counted(len(findings(hosts)), 'finding')}, " if has_findings else "")
        + counted(len(hosts), "host")
        + (f" ({unknown:,} unknown), " if unknown else ", ")
        + counted(sum(counts.values()), "certificate")
        + (f": {statuses}" if statuses else "")
    )


def _findings(hosts: Hosts) -> list[str]:
    texts = (f"{each['kind']}, {_host_list(each['hosts'])}: {each['message']}" for each in findings(hosts))
    lines = [line for text in texts for line in _wrapped(text)]
    return ["Findings:", *lines] if lines else []


def _problems(found: Sequence[CertificateStatus]) -> list[str]:
    kinds = grouped(found, lambda each: (each.status, _name(each).generic))
    groups = [group for kind in kinds for group in group_similar(kind, _reason)]
    return _grid(sorted(groups, key=lambda group: urgency(group[0])))


def _grid(groups: Sequence[Sequence[CertificateStatus]]) -> list[str]:
    rows = [_row(group) for group in groups]
    heading, *starts = _aligned([_HEADINGS, *rows])
    lines = [heading + _HEADINGS[-1]] if rows else []
    for group, start, (hosts, *_, reason) in zip(groups, starts, rows):
        if not reason or len(start) + len(reason) <= WIDTH:
            lines.append((start + reason).rstrip())
        elif WIDTH - len(start) >= _NARROWEST_REASON:
            lines += _wrapped(reason, start, " " * len(start))
        else:
            lines += [start.rstrip(), *_wrapped(reason, "    ", "    ")]
        if hosts == counted(len(group), "host"):
            lines += _wrapped(_host_list([each.host for each in group]), "    on ", "       ")
    return lines


def _row(group: Sequence[CertificateStatus]) -> list[str]:
    first, hosts = group[0], ", ".join(each.host for each in group)
    if len(group) > 1 and len(hosts) > _NAMES_IN_CELL:
        hosts = counted(len(group), "host")
    date, days = _expiry(first)
    name, reason = common_text([_name(each) for each in group]), common_text([_reason(each) for each in group])
    cells = [printable(cell) or "-" for cell in (hosts, name, first.status, date, days)]
    return [*cells, "" if reason == f"expires on {date}" else printable(reason)]


def _healthy(found: Sequence[CertificateStatus]) -> list[str]:
    kinds = sorted(grouped(found, _kind), key=len, reverse=True)
    common = sorted(kinds[:_HEALTHY_ROWS], key=lambda group: urgency(group[0]))
    rows = [_healthy_row(_kind_name(group), group) for group in common]
    rest = kinds[_HEALTHY_ROWS:]
    if rest:
        others = sorted((each for group in rest for each in group), key=urgency)
        rows.append(_healthy_row(counted(len(rest), "other name"), others))
    rows.insert(0, ["HEALTHY", "HOSTS", "SOONEST", "DAYS", "ON"])
    return [start + row[-1] for start, row in zip(_aligned(rows), rows)] if found else []


def _healthy_row(name: str, group: Sequence[CertificateStatus]) -> list[str]:
    hosts = {each.host for each in group}
    return [printable(cell) or "-" for cell in (name, f"{len(hosts):,}", *_expiry(group[0]), group[0].host)]


def _kind(certificate: CertificateStatus) -> str:
    return _KUBESPRAY_NAME.sub(r"\1-HOST", _name(certificate).generic)


def _kind_name(group: Sequence[CertificateStatus]) -> str:
    names = {each.text("name") for each in group}
    return names.pop() if len(names) == 1 else _kind(group[0])


def _name(certificate: CertificateStatus) -> HostText:
    return HostText(certificate.host, certificate.text("name"))


def _reason(certificate: CertificateStatus) -> HostText:
    reason = certificate.text("reason")
    if certificate.status in ("missing", "invalid") and certificate.text("path") not in reason:
        reason = f"{certificate.text('path')}: {reason}"
    return HostText(certificate.host, reason)


def _expiry(certificate: CertificateStatus) -> tuple[str, str]:
    date = f"{certificate.expires:%Y-%m-%d}" if certificate.expires else ""
    return date, "" if certificate.days_left is None else str(certificate.days_left)


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Pad each row up to its last cell, which is free text and left out. The cell before it is a number."""
    *widths, days_width, _ = (min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*rows))
    return [
        "  ".join([*(cell.ljust(width) for cell, width in zip(cells, widths)), days.rjust(days_width), ""])
        for *cells, days, _ in rows
    ]


def _remarks(hosts: Hosts, fold: Callable[[list[HostText]], list[str]]) -> list[list[str]]:
    sections = []
    for heading, read in _REMARKS.items():
        remarks = [HostText(host, remark) for host in sorted(hosts) for remark in read(hosts[host])]
        if remarks:
            sections.append([heading, *(line for text in fold(remarks) for line in _wrapped(text))])
    return sections


def _folded_remarks(remarks: list[HostText]) -> list[str]:
    return [
        f"{_host_list([each.host for each in group])}: {common_text(group)}"
        for group in group_similar(remarks, lambda each: each)
    ]


def _full_remarks(remarks: list[HostText]) -> list[str]:
    groups = grouped(remarks, lambda each: each.text)
    return [f"{', '.join(each.host for each in group)}: {group[0].text}" for group in groups]


def _host_list(names: Sequence[str]) -> str:
    return some(names, max(1, _NAMES_IN_LIST // (max(map(len, names)) + len(", "))))


def _to_do(hosts: Hosts, found: Sequence[CertificateStatus]) -> list[str]:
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
