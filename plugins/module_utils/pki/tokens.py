"""Service-account tokens. They are read, never verified."""

from __future__ import annotations

import base64
import json
import re
from typing import Any

# Both the header and the claims are JSON objects, which begin like this in base64.
_TOKEN = re.compile(rb"(?<![\w-])ey[\w-]+\.ey[\w-]+\.[\w-]+")


def key_id(pin: str) -> str:
    """Convert a key's pin to the id by which a token's header and the JWKS name that key."""
    return base64.urlsafe_b64encode(bytes.fromhex(pin.partition(":")[2])).decode().rstrip("=")


def signer_of(token: bytes) -> str:
    """Return the id of the key that signed a token, or an empty string if the data is not a token."""
    return str(_part(token, 0).get("kid", ""))


def in_use(data: bytes, now: float) -> list[bytes]:
    """Return the service-account tokens in a file of any format, apart from those that have expired."""
    found = []
    for token in _TOKEN.findall(data):
        claims = _part(token, 1)
        has_expired = isinstance(claims.get("exp"), (int, float)) and claims["exp"] < now
        if str(claims.get("sub")).startswith("system:serviceaccount:") and not has_expired:
            found.append(token)
    return found


def pod_of(token: bytes) -> str:
    """Return NAMESPACE/NAME of the pod that a token is bound to, or an empty string if there is none."""
    try:
        bound = _part(token, 1)["kubernetes.io"]
        return f"{bound['namespace']}/{bound['pod']['name']}"
    except (KeyError, TypeError):
        return ""


def _part(token: bytes, index: int) -> dict[str, Any]:
    """Return a token's header (0) or claims (1). The result is empty if the data is not a token."""
    try:
        found = json.loads(base64.urlsafe_b64decode(token.split(b".")[index] + b"=="))
    except (ValueError, IndexError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}
