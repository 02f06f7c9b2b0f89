"""Render the report as one HTML page, which runs no script and loads nothing."""

from __future__ import annotations

from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Mapping, NamedTuple, Sequence

from ...module_utils.config.durations import span
from ...module_utils.config.findings import KINDS
from . import timeline
from .findings import cluster_of, findings, of_host, overview
from .fixes import Fix, plan
from .folding import grouped
from .markup import Markup, tag
from .statuses import (
    UNDATED,
    UNKNOWN,
    CertificateStatus,
    Entry,
    Hosts,
    certificate_statuses,
    count_by_status,
    notes,
    restarts,
    rotations,
)
from .words import counted, some

_HEAD = Markup("""
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
""")
_COLUMNS = ("Certificate", "Status", "Reason", "File", "Subject", "Key and signature", "SHA-256")
# The rest of a longer list is collapsed.
_HOSTS_SHOWN = 25
_PROBLEMS_SHOWN = 3


class _Host(NamedTuple):
    name: str
    results: Entry
    # Problems first.
    found: list[CertificateStatus]

    @property
    def state(self) -> str:
        if self.found and self.found[0].status != "ok":
            return self.found[0].status
        for kind in KINDS:
            if any(each["kind"] == kind for each in self.results.get("findings", [])):
                return kind
        if restarts(self.results):
            return "restart"
        if rotations(self.results):
            return "rotating"
        return "ok" if self.found else "empty"


def page(hosts: Hosts, now: datetime) -> str:
    found = sorted(certificate_statuses(hosts), key=lambda each: each.status == "ok")
    steps = [_step(fix, problems) for fix, problems in plan(hosts, found).items()]
    cluster, state = cluster_of(hosts), [tag("p", line, class_="quiet") for line in overview(hosts)]
    title = f"Cluster {cluster['cluster_name']}" if "cluster_name" in cluster else "Cluster report"
    about = [
        cluster.get("endpoint", ""),
        f"Kubernetes {cluster['version']}" if "version" in cluster else "",
        f"{counted(len(hosts), 'host')}, checked on {now:%Y-%m-%d at %H:%M} UTC",
    ]
    body = tag(
        "body",
        tag("h1", title),
        tag("p", ", ".join(filter(None, about)), class_="quiet"),
        _totals(hosts, found),
        *_findings(hosts),
        tag("h2", "To do"),
        tag("ol", *steps) if steps else tag("p", "Nothing is due." if found else "No certificates were found."),
        *([tag("h2", "Overview"), *state] if state else []),
        tag("h2", "Expiry by host"),
        *_host_rows(_by_urgency(hosts, found), now),
    )
    style = Markup(Path(__file__).with_name("page.css").read_text(encoding="utf-8"))
    head = tag("head", _HEAD, tag("title", title), tag("style", style))
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"


def _by_urgency(hosts: Hosts, found: Sequence[CertificateStatus]) -> list[_Host]:
    own = {group[0].host: group for group in grouped(found, lambda each: each.host)}
    return [_Host(name, hosts[name], own.get(name, [])) for name in dict.fromkeys([*own, *sorted(hosts)])]


def _totals(hosts: Hosts, found: Sequence[CertificateStatus]) -> Markup:
    kinds = Counter(each["kind"] for each in findings(hosts))
    badges = [_badge(kind, counted(number, f"{kind} finding")) for kind, number in kinds.items()]
    badges += [
        _badge(status, counted(number, "unknown host") if status == UNKNOWN else f"{number:,} {status}")
        for status, number in count_by_status(found).items()
    ]
    pending = sum(len(restarts(results)) for results in hosts.values())
    return tag("p", *badges, _badge("restart", counted(pending, "pending restart")) if pending else "", class_="totals")


def _findings(hosts: Hosts) -> list[Markup]:
    lines = [
        tag("p", _badge(each["kind"], each["kind"]), " ", tag("b", some(each["hosts"])), f": {each['message']}")
        for each in findings(hosts)
    ]
    return [tag("h2", "Findings"), *_collapsed(lines, _HOSTS_SHOWN, "more finding")] if lines else []


def _step(fix: Fix, problems: Mapping[str, list[str]]) -> Markup:
    lines = [tag("div", f"{problem} on {some(names, 3)}") for problem, names in problems.items()]
    return tag(
        "li",
        tag("div", tag("b", fix.advice), *_collapsed(lines, _PROBLEMS_SHOWN, "more problem")),
        tag("code", fix.command) if fix.command else "",
    )


def _host_rows(hosts: Sequence[_Host], now: datetime) -> list[Markup]:
    with_problems = [_host(host, now) for host in hosts if host.state != "ok"]
    fine = [_host(host, now) for host in hosts if host.state == "ok"]
    heading = tag("div", *(tag("span", text) for text in ("Host", "State", "First")), timeline.axis(), class_="row")
    rest = _collapsed(fine, max(_HOSTS_SHOWN - len(with_problems), 0), "more healthy host")
    return [tag("section", heading, *with_problems, *rest)]


def _collapsed(items: Sequence[Markup], shown: int, noun: str) -> Sequence[Markup]:
    rest = items[shown:]
    if len(rest) < 2:
        return items
    return [*items[:shown], tag("details", tag("summary", counted(len(rest), noun)), *rest, class_="more")]


def _host(host: _Host, now: datetime) -> Markup:
    first = _headline(host, now)
    row = tag(
        "summary",
        tag("b", host.name, title=host.name),
        tag("span", _badge(host.state, host.state)),
        tag("span", first, title=first),
        timeline.track(host.found, now),
        class_="row",
    )
    remarks = [
        *(f"Unknown: {each.text('reason')}" for each in host.found if each.status == UNKNOWN),
        *of_host(host.results),
        *(f"Pending restart of {text}" for text in restarts(host.results)),
        *(f"Rotation: {text}" for text in rotations(host.results)),
        *(f"Note: {text}" for text in notes(host.results)),
    ]
    certificates = [_certificate(each) for each in host.found if each.status != UNKNOWN]
    headings = tag("tr", *(tag("th", text) for text in _COLUMNS))
    listing = tag("table", headings, *certificates) if certificates else ""
    return tag("details", row, tag("div", *(tag("p", text) for text in remarks), listing), class_="host")


def _headline(host: _Host, now: datetime) -> str:
    others = {"restart": restarts, "rotating": rotations, "empty": notes, **dict.fromkeys(KINDS, of_host)}
    if host.state in others:
        return "; ".join(others[host.state](host.results))
    first = host.found[0]
    if first.status in UNDATED or not first.expires:
        return ": ".join(filter(None, (first.text("name"), first.text("reason"))))
    left = span(first.expires - now)
    return f"{first.text('name')}: {left} {'left' if first.expires > now else 'ago'}"


def _certificate(certificate: CertificateStatus) -> Markup:
    cells = (
        certificate.text("name"),
        _badge(certificate.status, certificate.status),
        *map(certificate.text, ("reason", "path")),
    )
    issuer = f"Issued by {certificate.text('issuer')}" if certificate.text("issuer") else ""
    key = f"{certificate.text('key_type')} {certificate.text('key_size')}".strip()
    return tag(
        "tr",
        *(tag("td", cell) for cell in cells),
        tag("td", certificate.text("subject"), title=issuer),
        tag("td", tag("div", key), tag("div", certificate.text("signature_algorithm"))),
        tag("td", certificate.text("fingerprint_sha256"), class_="digest"),
    )


def _badge(state: str, text: str) -> Markup:
    return tag("span", text.replace("_", " "), class_=f"badge {state}")
