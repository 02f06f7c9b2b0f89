"""Service-account tokens. They are read, never verified."""

from __future__ import annotations

import base64
import contextlib
import json
from typing import Any


def key_id(pin: str) -> str:
    """As a token's header and the JWKS name a public key."""
    return base64.urlsafe_b64encode(bytes.fromhex(pin.partition(":")[2])).decode().rstrip("=")


def signer_of(token: bytes) -> str:
    """Its key's id. Empty if it is no token."""
    return str(_part(token, 0).get("kid", ""))


def pod_of(token: bytes) -> str:
    with contextlib.suppress(KeyError, TypeError):
        bound = _part(token, 1)["kubernetes.io"]
        return f"{bound['namespace']}/{bound['pod']['name']}"
    return ""


def _part(token: bytes, index: int) -> dict[str, Any]:
    with contextlib.suppress(ValueError, IndexError, RecursionError):
        found = json.loads(base64.urlsafe_b64decode(token.split(b".")[index] + b"=="))
        return found if isinstance(found, dict) else {}
    return {}
