"""A time axis on which both next week and the next decade can be read."""

from __future__ import annotations

from datetime import datetime
from typing import Iterable

from .markup import Markup, tag
from .statuses import CertificateStatus

# Days from now, the position in percent, and the label. The scale is linear between two stops.
_STOPS = (
    (-30, 2, ""),
    (0, 10, "now"),
    (7, 25, "7d"),
    (30, 40, "30d"),
    (90, 55, "90d"),
    (365, 75, "1y"),
    (3650, 95, "10y"),
    (36500, 98, ""),
)


def axis() -> Markup:
    labels = (tag("span", label, style=f"left:{at}%") for _, at, label in _STOPS if label)
    return tag("span", *labels, class_="axis")


def track(found: Iterable[CertificateStatus], now: datetime) -> Markup:
    """Draw one mark for each certificate with a date. The most urgent is drawn last, on top."""
    marks = [
        tag(
            "i",
            class_=each.status,
            style=f"left:{_position((each.expires - now).total_seconds() / 86400):.1f}%",
            title=f"{each.text('name')}: {each.expires:%Y-%m-%d}",
        )
        for each in found
        if each.expires
    ]
    return tag("span", *reversed(marks), class_="track")


def _position(days: float) -> float:
    for (start, left, _), (end, right, _) in zip(_STOPS, _STOPS[1:]):
        if days < end:
            return left + (right - left) * max(days - start, 0) / (end - start)
    return _STOPS[-1][1]
