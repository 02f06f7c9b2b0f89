"""Merge the hosts' findings, and sum up the cluster's nodes, etcd, backups and keys in a few lines."""

from __future__ import annotations

from datetime import timedelta

from ...module_utils.config.durations import span
from ...module_utils.config.findings import DECRYPT, ENCRYPT, ENCRYPTION_TOPIC, KINDS, Finding, finding
from .folding import grouped
from .statuses import Entry, Hosts
from .words import counted, some

IDENTITY = ("cluster_name", "endpoint", "version")


def findings(hosts: Hosts) -> list[Finding]:
    """Return each finding once, with all of its hosts. The kind "unhealthy" comes first."""
    own = [(host, each) for host in hosts for each in hosts[host].get("findings", [])]
    own.sort(key=lambda pair: KINDS.index(pair[1]["kind"]))
    merged = []
    for group in grouped(own, lambda pair: (pair[1]["kind"], pair[1]["message"])):
        first = group[0][1]
        merged.append(finding(first["kind"], "", first["message"], first.get("fix", "")))
        merged[-1]["hosts"] = [host for host, _ in group]
    return merged


def of_host(results: Entry) -> list[str]:
    return [each["message"] for each in results.get("findings", [])]


def unfinished_encryption(hosts: Hosts) -> str:
    """Return the fix that ends a half-done run of the playbook encryption, or "" if there is no such run."""
    own = (each for results in hosts.values() for each in results.get("findings", []))
    fixes = {each.get("fix") for each in own if each.get("topic") != ENCRYPTION_TOPIC}
    return next((fix for fix in (DECRYPT, ENCRYPT) if fix in fixes), "")


def cluster_of(hosts: Hosts) -> dict[str, str]:
    """Return what is known of `IDENTITY`. Where hosts differ, as during an upgrade, each value is listed."""
    found = {key: dict.fromkeys(each[key] for each in hosts.values() if each.get(key)) for key in IDENTITY}
    return {key: ", ".join(values) for key, values in found.items() if values}


def overview(hosts: Hosts) -> list[str]:
    return [*_node_lines(hosts), *_etcd_lines(hosts), *_backup_lines(hosts), *_key_lines(hosts)]


def _node_lines(hosts: Hosts) -> list[str]:
    counts = next((each["nodes"] for each in hosts.values() if "nodes" in each), None)
    if counts is None:
        return []
    if not counts:
        return ["Nodes and kube-system's workloads: unknown, since no API server has listed them"]
    return [f"Nodes: {counts.get('ready', 0):,} of {counts.get('total', 0):,} Ready"]


def _backup_lines(hosts: Hosts) -> list[str]:
    newest = next((each["newest_backup"] for each in hosts.values() if "newest_backup" in each), None)
    if newest is None:
        # Only the role gives `nodes`. The results of the module alone say nothing of backups.
        return ["Last backup: unknown, since no control-plane host was read"] if _node_lines(hosts) else []
    if not newest:
        return ["Last backup: none is known"]
    age = span(timedelta(seconds=newest.get("age_seconds", 0)))
    return [f"Last backup: {age} ago, at {newest.get('created')}, {newest.get('where')}"]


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
        down = list(dict.fromkeys(each["name"] for _, seen in group for each in seen["members"] if each["trouble"]))
        if down:
            parts.append(f"{len(down)} down ({some(down)})")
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
