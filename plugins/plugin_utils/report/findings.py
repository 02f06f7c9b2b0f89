"""Merge the hosts' findings, and sum up the cluster's etcd and keys in a few lines."""

from __future__ import annotations

from ...module_utils.config.findings import KINDS, Finding
from .folding import grouped
from .statuses import Entry, Hosts
from .words import counted, some


def findings(hosts: Hosts) -> list[Finding]:
    """Return each finding once, with all of its hosts. The kind "unhealthy" comes first."""
    own = [(each["kind"], each["message"], host) for host in hosts for each in hosts[host].get("findings", [])]
    groups = grouped(sorted(own, key=lambda each: KINDS.index(each[0])), lambda each: each[:2])
    return [{"kind": each[0][0], "hosts": [host for *_, host in each], "message": each[0][1]} for each in groups]


def of_host(results: Entry) -> list[str]:
    return [each["message"] for each in results.get("findings", [])]


def overview(hosts: Hosts) -> list[str]:
    return [*_etcd_lines(hosts), *_key_lines(hosts)]


def _key_lines(hosts: Hosts) -> list[str]:
    """Describe the keys of the first host that reports any. A difference between hosts is a finding of its own."""
    keys: list[Entry] = next((each["keys"] for each in hosts.values() if each.get("keys")), [])
    lines = [
        f"{each['kind']} key {each['name'][:40]}: {', '.join(each['used_for']) or 'still accepted'},"
        f" since {each['since'][:10]}"
        for each in keys
    ]
    is_on = any(each["kind"] == "encryption" and each["used_for"] for each in keys)
    return [f"Encryption at rest is {'on' if is_on else 'off'}.", *lines] if keys else []


def _etcd_lines(hosts: Hosts) -> list[str]:
    views = [(cluster, view) for each in hosts.values() for cluster, view in each.get("etcd", {}).items()]
    lines = []
    for group in grouped((each for each in views if each[1].get("members")), lambda each: each[0]):
        cluster, view = max(group, key=lambda each: (len(each[1]["members"]), each[1].get("db_size_bytes") or 0))
        parts = [counted(len(view["members"]), "member")]
        if view.get("quota_bytes"):
            parts.append(f"led by {view['leader']}" if view.get("leader") else "no leader")
            parts.append(f"up to {view['db_size_bytes'] / 2**20:,.0f} MiB of {view['quota_bytes'] / 2**20:,.0f} MiB")
        lines.append(f"{cluster}: {', '.join(parts)}")
    for cluster in dict.fromkeys(cluster for cluster, _ in views):
        unknown = [host for host, each in hosts.items() if each.get("etcd", {}).get(cluster, {}).get("unknown")]
        if unknown:
            cause = str(hosts[unknown[0]]["etcd"][cluster]["unknown"])[:200]
            lines.append(f"{cluster}: its state is unknown on {some(unknown)} ({cause})")
    return lines
