"""Which parts of `reconcile` the command line's tags select."""

from __future__ import annotations

from typing import Collection

_PARTS = {"kubelet": (), "renew": (), "etcd": (), "control_plane": (), "discovery": ("discovery",)}


def selected_parts(inherited: Collection[str], only: Collection[str], skip: Collection[str]) -> list[str]:
    """As Ansible would select tasks that had the part's own tags, and those of the caller's play or import."""

    def selected(part: str) -> bool:
        tags = {"all", "tagged", "day2_reconcile", f"day2_{part}", *_PARTS[part], *inherited}
        wanted = tags & set(only) - ({"all", "tagged"} if "never" in inherited else set())
        return bool(wanted) and not tags & set(skip)

    return [part for part in _PARTS if selected(part)]
