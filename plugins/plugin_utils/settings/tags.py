"""Which parts of `reconcile` the command line's tags select."""

from __future__ import annotations

from typing import Collection, Iterable

# Kubespray's own tag for the same work.
_MORE_TAGS = {"discovery": ["discovery"]}


def selected_parts(
    parts: Iterable[str], inherited: Collection[str], only: Collection[str], skip: Collection[str]
) -> list[str]:
    """Select as Ansible would select tasks that had each part's own tags, and those of the caller's play or import."""

    def is_selected(part: str) -> bool:
        tags = {"all", "tagged", "day2_reconcile", f"day2_{part}", *_MORE_TAGS.get(part, ()), *inherited}
        wanted = tags & set(only) - ({"all", "tagged"} if "never" in inherited else set())
        return bool(wanted) and not tags & set(skip)

    return list(filter(is_selected, parts))
