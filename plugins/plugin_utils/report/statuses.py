"""List the status of every host's certificates, the most urgent first."""

from __future__ import annotations

from collections import Counter
from datetime import datetime, timezone
from typing import Any, Iterable, Iterator, Mapping, NamedTuple

from ...module_utils.config.metrics import expiry

Entry = Mapping[str, Any]
Hosts = Mapping[str, Mapping[str, Any]]

UNKNOWN = "unknown"
# No date says how urgent these are, so they go before all dates, in this order.
UNDATED = (UNKNOWN, "missing", "invalid", "not_yet_valid")
STATUSES = (*UNDATED, "expired", "due", "ok")

_NO_DATE = datetime.min.replace(tzinfo=timezone.utc)


class CertificateStatus(NamedTuple):
    """The status of one certificate on one host, or of a host that could not be read."""

    host: str
    entry: Entry
    expires: datetime | None = None
    # The CA that ends before the certificate does, if this host reports it.
    limiting_ca: Entry | None = None

    @property
    def status(self) -> str:
        return str(self.entry["status"])

    @property
    def days_left(self) -> int | None:
        """The days until the certificate expires, or its issuer if that is sooner."""
        source = self.limiting_ca if _outlives_issuer(self.entry) else self.entry
        return source.get("days_left") if source else None

    def text(self, field: str) -> str:
        return str(self.entry.get(field) or "")


def certificate_statuses(hosts: Hosts) -> list[CertificateStatus]:
    return sorted((each for host, results in hosts.items() for each in _of_host(host, results)), key=urgency)


def count_by_status(found: Iterable[CertificateStatus]) -> dict[str, int]:
    counts = Counter(each.status for each in found)
    return {status: counts[status] for status in STATUSES if counts[status]}


def restarts(results: Entry) -> list[str]:
    reasons = results.get("restart_reasons", {})
    return [f"{name}: {reasons[name]}" if name in reasons else name for name in results.get("pending_restarts", [])]


def rotations(results: Entry) -> list[str]:
    return [
        f"the {name} {what} is at the stage {stage}"
        for key, what in (("rotations", "CA"), ("key_rotations", "key"))
        for name, stage in results.get(key, {}).items()
    ]


def notes(results: Entry) -> list[str]:
    empty = not results.get("certificates") and UNKNOWN not in results
    return [*results.get("notes", []), *(["no certificates were found"] if empty else [])]


def _of_host(host: str, results: Entry) -> Iterator[CertificateStatus]:
    if UNKNOWN in results:
        yield CertificateStatus(host, {"status": UNKNOWN, "reason": results[UNKNOWN]})
    certificates = results.get("certificates", [])
    cas = {each.get("not_after"): each for each in certificates if each.get("is_ca")}
    for each in certificates:
        limiting_ca = None
        if _outlives_issuer(each):
            # A cluster's CAs are often made in the same second, so the date alone may not tell them apart.
            issuers = (ca for ca in certificates if ca.get("subject") == each.get("issuer") and ca is not each)
            limiting_ca = next((ca for ca in issuers if expiry(ca) == expiry(each)), cas.get(each["expires"]))
        yield CertificateStatus(host, each, expiry(each), limiting_ca)


def _outlives_issuer(entry: Entry) -> bool:
    return entry.get("expires") not in (None, entry.get("not_after"))


def urgency(certificate: CertificateStatus) -> tuple[int, datetime, str, str]:
    """Return a sort key: statuses without a date first, then the soonest expiry."""
    rank = UNDATED.index(certificate.status) if certificate.status in UNDATED else len(UNDATED)
    return rank, certificate.expires or _NO_DATE, certificate.host, certificate.text("name")
