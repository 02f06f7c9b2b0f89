"""Phrases that the plan, the summary, the table and the page share."""

from __future__ import annotations

import textwrap
from typing import Sequence

WIDTH = 120


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], limit: int = 5) -> str:
    rest = len(names) - limit
    return ", ".join(names) if rest < 2 else f"{', '.join(names[:limit])} and {rest:,} more"


def printable(text: str) -> str:
    """One line, without what a terminal would obey or UTF-8 cannot hold."""
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in " ".join(text.split()))


def wrapped(text: str, first: str, others: str) -> list[str]:
    """Return the text as lines, with one indent for the first and another for the rest."""
    return textwrap.wrap(printable(text), WIDTH, initial_indent=first, subsequent_indent=others, break_on_hyphens=False)
