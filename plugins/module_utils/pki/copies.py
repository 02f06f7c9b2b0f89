"""Compare a host's etcd certificate with the master copy that Kubespray keeps on the first etcd host."""

from __future__ import annotations

from typing import Any, Mapping

from .certificates import Certificate
from .issue import BACKDATE


def summary(certificate: Certificate) -> dict[str, Any]:
    fields = {name: getattr(certificate, name) for name in ("fingerprint", "pin", "subject")}
    return {**fields, "start": certificate.not_before.timestamp()}


def supersedes(own: Mapping[str, Any], master: Mapping[str, Any] | None) -> bool:
    """Return whether a host's own certificate should replace the master copy. Both are given as a `summary`.

    A newer master copy with another key stays: Kubespray has yet to distribute it. A joined control-plane host has the
    first host's certificate under its own name, which does not replace the master copy either.
    """
    if not master or own["pin"] == master["pin"]:
        return not master or own["fingerprint"] != master["fingerprint"]
    return bool(
        own["start"] + (BACKDATE.total_seconds() if own["subject"] == master["subject"] else 0) > master["start"]
    )
