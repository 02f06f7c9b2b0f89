"""cert_check's results, by host, in Prometheus's text format."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Iterator, Mapping

from .findings import KINDS

_HELP = {
    "day2_check_timestamp_seconds": "When the host was checked.",
    "day2_check_success": "1 if the host was read, 0 if its state is unknown.",
    "day2_certificate_expiry_timestamp_seconds": "When the certificate expires, or its issuer if that is sooner.",
    "day2_certificate_status": "1 for the status that the certificate had when it was checked.",
    "day2_restart_pending": "1 for a component that has not loaded what is on disk.",
    "day2_ca_rotation": "1 for the stage that an unfinished CA rotation has reached.",
    "day2_key_created_timestamp_seconds": "Since when an encryption or service-account key is there, at the latest.",
    "day2_key_rotation": "1 for the stage that an unfinished rotation of such a key has reached.",
    "day2_findings": "How many findings of this kind name the host.",
    "day2_etcd_db_size_bytes": "The size of this host's etcd member.",
    "day2_etcd_quota_bytes": "The size at which that member refuses writes.",
    "day2_backup_timestamp_seconds": "When the timer last made an archive on this host. 0 until it has.",
}
_TIME = "%Y-%m-%dT%H:%M:%S%z"
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def metrics(hosts: Mapping[str, Mapping[str, Any]], now: datetime) -> str:
    # Keyed by labels, because one repeated series makes a collector reject the whole file.
    families: dict[str, dict[str, int]] = {name: {} for name in _HELP}
    for host in sorted(hosts):
        named = {"cluster_name": hosts[host]["cluster_name"]} if hosts[host].get("cluster_name") else {}
        for name, labels, value in _samples(hosts[host], now):
            text = ",".join(f'{key}="{_escaped(each)}"' for key, each in {"host": host, **labels, **named}.items())
            families[name][text] = min(value, families[name].get(text, value))
    lines = []
    for name, series in families.items():
        if series:
            lines += [f"# HELP {name} {_HELP[name]}\n", f"# TYPE {name} gauge\n"]
            lines += [f"{name}{{{labels}}} {value}\n" for labels, value in series.items()]
    return "".join(lines)


def expiry(certificate: Mapping[str, Any]) -> datetime | None:
    """Return when a reported certificate stops working, or None for a file that could not be read."""
    text = certificate.get("expires") or certificate.get("not_after")
    return datetime.strptime(text, _TIME) if text else None


def _samples(results: Mapping[str, Any], now: datetime) -> Iterator[tuple[str, dict[str, Any], int]]:
    yield "day2_check_timestamp_seconds", {}, int(now.timestamp())
    yield "day2_check_success", {}, int("unknown" not in results)
    for certificate in results.get("certificates", []):
        labels = {key: certificate.get(key) for key in ("name", "path", "renewed_by")}
        ends = expiry(certificate)
        if ends:
            yield "day2_certificate_expiry_timestamp_seconds", labels, int(ends.timestamp())
        yield "day2_certificate_status", {**labels, "status": certificate["status"]}, 1
    for component in results.get("pending_restarts", []):
        yield "day2_restart_pending", {"component": component}, 1
    for ca, stage in results.get("rotations", {}).items():
        yield "day2_ca_rotation", {"ca": ca, "stage": stage}, 1
    for key in results.get("keys", []):
        labels = {"kind": key["kind"], "name": key["name"], "used_for": ",".join(key["used_for"])}
        yield "day2_key_created_timestamp_seconds", labels, int(datetime.strptime(key["since"], _TIME).timestamp())
    for kind, stage in results.get("key_rotations", {}).items():
        yield "day2_key_rotation", {"kind": kind, "stage": stage}, 1
    if "findings" in results:
        for kind in KINDS:
            yield "day2_findings", {"kind": kind}, sum(each["kind"] == kind for each in results["findings"])
    if "last_backup" in results:
        yield "day2_backup_timestamp_seconds", {}, results["last_backup"]
    for cluster, view in results.get("etcd", {}).items():
        if view.get("quota_bytes"):
            yield "day2_etcd_db_size_bytes", {"cluster": cluster}, view["db_size_bytes"]
            yield "day2_etcd_quota_bytes", {"cluster": cluster}, view["quota_bytes"]


def _escaped(value: object) -> str:
    # A file's name need not be UTF-8, and a label must be.
    return str(value or "").encode("utf-8", "backslashreplace").decode().translate(_ESCAPES)
