"""Judge one certificate."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple, Sequence

from .certificates import Certificate

OK, DUE, EXPIRED, NOT_YET_VALID, MISSING, INVALID = "ok", "due", "expired", "not_yet_valid", "missing", "invalid"


class Verdict(NamedTuple):
    status: str
    reason: str
    # Whether the certificate itself is unusable or incomplete. False if a new one would only last longer.
    faulty: bool = False


@dataclass
class Needs:
    """The SANs and usages that a certificate must have."""

    sans: Sequence[str] = field(default_factory=list)
    usages: Sequence[str] = field(default_factory=list)


def judge(
    cert: Certificate, issuers: Sequence[Certificate], needs: Needs, renew_before: timedelta, now: datetime
) -> Verdict:
    """Return a certificate's status and the reason. A certificate expires when any of its issuers does."""
    first = min((cert, *issuers), key=lambda each: each.not_after)
    whose = "" if first is cert else f"its CA ({first.subject}) "
    usages = [usage for usage in needs.usages if usage not in cert.usages]
    sans = cert.lacks(needs.sans)
    if first.not_after <= now:
        return Verdict(EXPIRED, f"{whose}expired on {first.not_after:%Y-%m-%d}", cert.not_after <= now)
    for each in (cert, *issuers):
        if each.not_before > now:
            start = f"valid only from {each.not_before:%Y-%m-%d %H:%M} UTC; check this host's clock"
            return Verdict(NOT_YET_VALID, start if each is cert else f"its CA ({each.subject}) is {start}")
    if usages:
        return Verdict(DUE, f"lacks the usage {' and '.join(usages)}", True)
    if sans:
        return Verdict(DUE, f"lacks SANs: {', '.join(sans)}", True)
    if first.not_after - now <= renew_before:
        return Verdict(DUE, f"{whose}expires soon, on {first.not_after:%Y-%m-%d}")
    return Verdict(OK, f"{whose}expires on {first.not_after:%Y-%m-%d}")
