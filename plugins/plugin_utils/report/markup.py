"""HTML in which all text is escaped, because only `tag` makes markup."""

from __future__ import annotations

from html import escape

from .words import printable


class Markup(str):
    """Text that is HTML already."""


def tag(name: str, *children: str, **attributes: str) -> Markup:
    """Return an element with its text and attributes escaped. Write `class` as `class_`."""
    written = "".join(f' {key.rstrip("_")}="{_escaped(value)}"' for key, value in attributes.items())
    inside = "".join(child if isinstance(child, Markup) else _escaped(child) for child in children)
    return Markup(f"<{name}{written}>{inside}</{name}>")


def _escaped(text: str) -> str:
    return escape(printable(text))
