"""What a restore of objects is going to do. It holds names only, and is all that the controller learns."""

from __future__ import annotations

from dataclasses import dataclass, field

_MOST_FIELDS = 6


@dataclass
class Plan:
    # The kind, namespace and name of each object to create, in order, and of each that an earlier run left pending.
    create: list[list[str]] = field(default_factory=list)
    complete: list[list[str]] = field(default_factory=list)
    # How many of those to create have passed a server-side dry run.
    tried: int = 0
    # How many objects the cluster has as the archive does, and a line for each that differs.
    same: int = 0
    differing: list[str] = field(default_factory=list)
    # The number of objects by reason.
    left_alone: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def note_difference(self, label: str, fields: list[str]) -> None:
        more = f" and {len(fields) - _MOST_FIELDS} more" if len(fields) > _MOST_FIELDS else ""
        self.differing.append(f"{label}: {', '.join(fields[:_MOST_FIELDS])}{more}")
