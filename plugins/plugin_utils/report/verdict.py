"""The last line of `check`. It reads as all clear only if the whole inventory was read, and nothing needs attention."""

from __future__ import annotations

from .findings import cluster_of, findings
from .statuses import UNKNOWN, Hosts, certificate_statuses, count_by_status, restarts, rotations
from .words import counted, printable


def verdict(hosts: Hosts, unchecked: int, has_failed: bool) -> str:
    """`unchecked` counts the inventory's other hosts. `has_failed` says whether the run fails on any host."""
    name, problems = cluster_of(hosts).get("cluster_name"), _problems(hosts)
    cluster = f"cluster {printable(name)}" if name else "the cluster"
    rest = f" Not checked: {counted(unchecked, 'more host')} of the inventory." if unchecked else ""
    if problems:
        passes = "" if has_failed else " The run passes only because day2_fail_on lets these through."
        return f"Attention: {cluster} has {', '.join(problems)}.{rest}{passes}"
    if unchecked:
        return f"Nothing needs attention on {counted(len(hosts), 'host')} of {cluster}.{rest}"
    return f"All clear: nothing needs attention on {counted(len(hosts), 'host')} of {cluster}."


def _problems(hosts: Hosts) -> list[str]:
    statuses = count_by_status(certificate_statuses(hosts))
    statuses.pop("ok", None)
    counts = {
        "finding": len(findings(hosts)),
        "unknown host": statuses.pop(UNKNOWN, 0),
        **{f"{status.replace('_', ' ')} certificate": number for status, number in statuses.items()},
        "pending restart": sum(len(restarts(results)) for results in hosts.values()),
        "unfinished rotation": max((len(rotations(results)) for results in hosts.values()), default=0),
    }
    return [counted(number, noun) for noun, number in counts.items() if number]
