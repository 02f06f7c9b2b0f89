"""Durations and instants, as people write them."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone
from decimal import Decimal

from ..errors import Day2Error

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "y": 365 * 86400}
_PART = r"([0-9]{1,12}(?:\.[0-9]+)?) ?(ms|[smhdwy]) ?"
_GO_SECONDS = {"ns": "1e-9", "us": "1e-6", "ms": "1e-3", "s": "1", "m": "60", "h": "3600"}
_GO_PART = r"([0-9]{1,18}(?:\.[0-9]{1,9})?)(ns|us|ms|[smh])"
_LONGEST = 1000 * _SECONDS["y"]


def duration(value: object, option: str) -> timedelta:
    text = str(value).strip()
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise Day2Error(f"{option} is {value!r}, which is not a duration. Give a number and a unit: 30d, 720h, 4w, 5m.")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, text))
    if seconds > _LONGEST:
        raise Day2Error(f"{option} is {value!r}, which is over 1000 years. Give a shorter duration.")
    return timedelta(seconds=seconds)


def go_duration(text: str) -> Decimal | None:
    """Return the seconds in a flag's value, or None if Go would not read it as a duration."""
    if not re.fullmatch(f"(?:{_GO_PART}){{1,6}}", text):
        return None
    return sum((Decimal(number) * Decimal(_GO_SECONDS[unit]) for number, unit in re.findall(_GO_PART, text)), Decimal())


def span(length: timedelta) -> str:
    """Return a length of time in round words, such as "3 days"."""
    seconds = abs(length.total_seconds())
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{int(seconds // size)} {unit}"
    return f"{int(seconds)} seconds"


def utc_now() -> datetime:
    return datetime.now(timezone.utc)


def iso(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")
