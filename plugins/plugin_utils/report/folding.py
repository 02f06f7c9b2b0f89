"""Which of the things said about different hosts are the same thing."""

from __future__ import annotations

import re
from collections import Counter
from typing import Callable, Hashable, Iterable, NamedTuple, Sequence, TypeVar

T = TypeVar("T")

# Texts that differ only in dates, addresses or other numbers stay apart while there are no more than this.
_FEW = 5
_NUMBER = re.compile(r"\b[\da-f]*:[\da-f:]+|\d+")


class Said(NamedTuple):
    host: str
    text: str

    @property
    def general(self) -> str:
        """With HOST for the host's own name, which Kubespray puts in the names of files."""
        if not self.host or self.host not in self.text:
            return self.text
        return re.sub(rf"(?<![^\W_]){re.escape(self.host)}(?![^\W_])", "HOST", self.text)


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """In the order of each group's first item."""
    groups: dict[Hashable, list[T]] = {}
    for each in items:
        groups.setdefault(key(each), []).append(each)
    return list(groups.values())


def alike(items: Iterable[T], said: Callable[[T], Said]) -> list[list[T]]:
    """No group has a host twice, so one of a host's problems never hides another."""
    seen: Counter[tuple[str, str]] = Counter()

    def shape(item: T) -> tuple[str, int]:
        host, text = said(item).host, _NUMBER.sub("0", said(item).general)
        seen[host, text] += 1
        return text, seen[host, text]

    groups = []
    for similar in grouped(items, shape):
        variants = grouped(similar, lambda each: said(each).general)
        groups += variants if len(variants) <= _FEW else [similar]
    return groups


def shared(group: Sequence[Said]) -> str:
    """One text that stands for all of a group."""
    if len({each.text for each in group}) == 1:
        return group[0].text
    if len({each.general for each in group}) == 1:
        return group[0].general
    return f"{group[0].text} (on {group[0].host}; numbers differ on the others)"
