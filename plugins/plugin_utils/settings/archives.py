"""Who can open an archive, and how many are kept."""

from __future__ import annotations

import re

from ...module_utils.errors import Day2Error
from .variables import Variables

_RECIPIENT = re.compile(r"age1[0-9a-z]{50,}|ssh-(ed25519|rsa) [^\n]+")


def recipients(variables: Variables, name: str) -> list[str]:
    """Return age public keys. A wrong one is not quoted in the error: it may be the private key."""
    lines = (line.strip() for each in variables.names(name) for line in each.splitlines())
    given = [line for line in lines if line and not line.startswith("#")]
    if not given or not all(map(_RECIPIENT.fullmatch, given)):
        raise Day2Error(f"{name} must list age public keys, which start with age1. `age-keygen -y FILE` prints one.")
    return given


def keep(variables: Variables, name: str, default: int) -> int:
    """Return how many archives to keep. Zero stands for all."""
    text = variables.text(name)
    if text == "0":
        raise Day2Error(f"{name} is 0. Set it to 1 or more, or to all.")
    if not text:
        return default
    return 0 if text == "all" else variables.count(name)
