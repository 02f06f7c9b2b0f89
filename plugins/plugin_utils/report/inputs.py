"""Validate what a play gives a filter, and convert it to cert_check's results by host."""

from __future__ import annotations

from typing import Any, Iterable, Mapping

from ...module_utils.config.findings import KINDS
from ...module_utils.config.metrics import expiry
from ...module_utils.config.secrets import rewritten
from ...module_utils.errors import Day2Error
from ...module_utils.records import fits
from .findings import IDENTITY
from .statuses import STATUSES, UNKNOWN, Entry, Hosts

_ACCEPTED = "Give cert_check's results, a map of host names to them, or a list of certificates."
_NOT_READ = ("unreachable", "failed", "skipped")
_SHAPES: dict[str, tuple[type, str]] = {
    "certificates": (list, "a list"),
    "pending_restarts": (list, "a list"),
    "restart_reasons": (Mapping, "a map"),
    "rotations": (Mapping, "a map"),
    "missing_files": (list, "a list"),
    "notes": (list, "a list"),
    "findings": (list, "a list"),
    "etcd": (Mapping, "a map"),
    "keys": (list, "a list"),
    "key_rotations": (Mapping, "a map"),
    "last_backup": (int, "a number"),
    "newest_backup": (Mapping, "a map"),
    "nodes": (Mapping, "a map"),
    **dict.fromkeys(IDENTITY, (str, "text")),
}
_MEMBER = {"name": str, "addresses": [str], "trouble": str}
_VIEW = {"members": [_MEMBER], "member": str, "cluster_id": str, "leader": str}
_SIZES = (dict.fromkeys(("db_size_bytes", "quota_bytes"), kind) for kind in (int, type(None)))
_DIAGNOSIS = {
    "findings?": [{"kind": frozenset(KINDS), "message": str, "fix?": str, "topic?": str}],
    "nodes?": {"*": int},
    "newest_backup?": {"created?": str, "age_seconds?": int, "where?": str},
    "keys?": [{"kind": str, "name": str, "used_for": [str], "since": str}],
    "key_rotations?": {"*": str},
    "etcd?": {"*": tuple({**_VIEW, **sizes} for sizes in _SIZES)},
}


def as_hosts(given: Any, host: str = "") -> Hosts:
    """Return cert_check's results by host, from any accepted input. `host` names results that have no host name."""
    if isinstance(given, Mapping) and isinstance(given.get("format"), int):
        given = given.get("hosts")  # report.json
    if isinstance(given, Mapping) and not _is_results(given):
        return {str(name): _results(each, f"the entry {name}") for name, each in given.items()}
    results = _results(given, "the input")
    return _by_host(given, str(host)) if given and isinstance(given, (list, tuple)) else {str(host): results}


def _by_host(entries: Iterable[Entry], default: str) -> Hosts:
    """Group certificate entries by host. Those from the expiring filter name their host, whose state may be unknown."""
    hosts: dict[str, dict[str, Any]] = {}
    for entry in entries:
        results = hosts.setdefault(str(entry.get("host") or default), {"certificates": []})
        if entry["status"] == UNKNOWN:
            results[UNKNOWN] = entry.get("reason")
        else:
            results["certificates"].append(entry)
    return hosts


def _is_results(given: Mapping[str, Any]) -> bool:
    # By value, not by key alone: a host may be called "failed".
    return (
        isinstance(given.get("certificates"), list)
        or isinstance(given.get(UNKNOWN), str)
        or any(given.get(key) is True for key in _NOT_READ)
    )


def _results(given: Any, what: str) -> dict[str, Any]:
    if isinstance(given, (list, tuple)):
        given = {"certificates": list(given)}
    if not isinstance(given, Mapping) or not _is_results(given):
        raise Day2Error(f"{what} is not a result of cert_check. {_ACCEPTED}")
    results = {key: given[key] for key in (*_SHAPES, UNKNOWN) if given.get(key) is not None}
    for key, (kind, name) in _SHAPES.items():
        if key in results and not isinstance(results[key], kind):
            raise Day2Error(f"{key} in {what} is not {name}. {_ACCEPTED}")
    texts = [*results.get("pending_restarts", []), *results.get("notes", []), *results.get("rotations", {}).values()]
    if not all(isinstance(each, str) for each in texts):
        raise Day2Error(f"a restart, note or rotation in {what} is not text. {_ACCEPTED}")
    diagnosis = {key: results[key] for key in results if f"{key}?" in _DIAGNOSIS}
    if not fits(rewritten(diagnosis, {}), _DIAGNOSIS):
        raise Day2Error(f"findings, etcd, nodes, backups or keys in {what} is not as cert_check gives it. {_ACCEPTED}")
    for key in results.get("keys", []):
        _check_certificate({"status": "ok", "expires": key["since"]}, f"a key in {what}")
    for number, certificate in enumerate(results.get("certificates", []), 1):
        _check_certificate(certificate, f"certificate {number} in {what}")
    outcome = next((key for key in _NOT_READ if given.get(key) is True), None)
    if outcome:
        why = given.get("msg") or given.get("skip_reason")
        results.setdefault(UNKNOWN, f"{outcome}: {why}" if why else outcome)
    return results


def _check_certificate(given: Any, what: str) -> None:
    if not isinstance(given, Mapping) or given.get("status") not in STATUSES:
        raise Day2Error(f"{what} has no status that cert_check gives. For PEM text, apply cert_info first.")
    users = given.get("used_by", [])
    if not isinstance(users, list) or not all(isinstance(each, str) for each in users):
        raise Day2Error(f"used_by of {what} is not a list of names. {_ACCEPTED}")
    try:
        expires = expiry(given)
    except (TypeError, ValueError):
        raise Day2Error(f"the expiry of {what} is not a time such as 2030-01-31T12:00:00Z.") from None
    if not expires and given["status"] in ("ok", "due", "expired"):
        raise Day2Error(f"{what} has no expiry. {_ACCEPTED}")
