"""Group the hosts' messages that say the same thing, so that the report shows each once."""

from __future__ import annotations

import re
from collections import Counter
from typing import Callable, Hashable, Iterable, NamedTuple, Sequence, TypeVar

T = TypeVar("T")

# Texts that differ only in dates, addresses or other numbers stay apart while there are no more variants than this.
_MAX_VARIANTS = 5
_NUMBER = re.compile(r"\b[\da-f]*:[\da-f:]+|\d+")


class HostText(NamedTuple):
    """A message, and the host that it is about."""

    host: str
    text: str

    @property
    def generic(self) -> str:
        """The text with HOST in place of the host's name, which Kubespray puts in the names of files."""
        if not self.host or self.host not in self.text:
            return self.text
        return re.sub(rf"(?<![^\W_]){re.escape(self.host)}(?![^\W_])", "HOST", self.text)


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """Group items by key, in the order of each group's first item."""
    groups: dict[Hashable, list[T]] = {}
    for each in items:
        groups.setdefault(key(each), []).append(each)
    return list(groups.values())


def group_similar(items: Iterable[T], text_of: Callable[[T], HostText]) -> list[list[T]]:
    """Group items whose texts differ only in the host's name or, if there are many variants, in numbers.

    No group has a host twice, so one of a host's problems never hides another.
    """
    seen: Counter[tuple[str, str]] = Counter()

    def shape(item: T) -> tuple[str, int]:
        host, text = text_of(item).host, _NUMBER.sub("0", text_of(item).generic)
        seen[host, text] += 1
        return text, seen[host, text]

    groups = []
    for similar in grouped(items, shape):
        variants = grouped(similar, lambda each: text_of(each).generic)
        groups += variants if len(variants) <= _MAX_VARIANTS else [similar]
    return groups


def common_text(group: Sequence[HostText]) -> str:
    """Return one text that stands for a whole group."""
    if len({each.text for each in group}) == 1:
        return group[0].text
    if len({each.generic for each in group}) == 1:
        return group[0].generic
    return f"{group[0].text} (on {group[0].host}; numbers differ on the others)"
