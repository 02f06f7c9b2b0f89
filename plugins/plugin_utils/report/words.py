"""Phrases that the table and the page share."""

from __future__ import annotations

from typing import Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], limit: int = 5) -> str:
    rest = len(names) - limit
    return ", ".join(names) if rest < 2 else f"{', '.join(names[:limit])} and {rest:,} more"


def printable(text: str) -> str:
    """One line, without what a terminal would obey or UTF-8 cannot hold."""
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in " ".join(text.split()))
