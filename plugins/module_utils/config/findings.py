"""Something that is wrong with a cluster, other than a certificate."""

from __future__ import annotations

from typing import TypedDict

UNHEALTHY, DRIFT = KINDS = "unhealthy", "drift"


class Finding(TypedDict):
    kind: str
    hosts: list[str]
    # The message ends with the operator's next step.
    message: str


def finding(kind: str, host: str, message: str) -> Finding:
    return {"kind": kind, "hosts": [host], "message": message}
