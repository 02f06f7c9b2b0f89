"""Which of two certificates for the same file should stand."""

from __future__ import annotations

from typing import Any, Mapping

from .certificates import Certificate
from .issue import BACKDATE


def summary(certificate: Certificate) -> dict[str, Any]:
    fields = {name: getattr(certificate, name) for name in ("fingerprint", "pin", "subject")}
    return {**fields, "start": certificate.not_before.timestamp()}


def supersedes(own: Mapping[str, Any], master: Mapping[str, Any] | None) -> bool:
    """A newer master copy with another key is one that Kubespray has yet to hand out.

    A joined control-plane host has the first one's certificate under its own name, which is no news either.
    """
    if not master or own["pin"] == master["pin"]:
        return not master or own["fingerprint"] != master["fingerprint"]
    return bool(
        own["start"] + (BACKDATE.total_seconds() if own["subject"] == master["subject"] else 0) > master["start"]
    )
