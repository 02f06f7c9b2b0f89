"""A turn's results: the survey before it, and the outcome after it."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..checks.verdicts import PASSED
from ..config.flag_changes import Edit
from ..records import Json


@dataclass
class Survey:
    """What one host has staged, what is stale there and what is down. The plan is made from these alone."""

    changed: bool = False
    # The staged changes with their reasons, each component's edits, and the files that a rollback puts back.
    why: dict[str, str] = field(default_factory=dict)
    changes: dict[str, list[Edit]] = field(default_factory=dict)
    put_back: list[str] = field(default_factory=list)
    # The files that go because day2_files says `state: absent`.
    removed: list[str] = field(default_factory=list)
    topics: list[str] = field(default_factory=list)
    restarted: list[str] = field(default_factory=list)
    reloaded: list[str] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)
    down: list[str] = field(default_factory=list)
    # Whether an earlier turn was cut short, and whether a certificate that a component needs has run out.
    interrupted: bool = False
    expired: bool = False
    # Whether its turn would move etcd's leadership, in a roll that is meant to lose no request.
    leads: bool = False
    # False only if this host has asked, and found no healthy voter.
    quorum: bool = True


@dataclass
class Outcome(Survey):
    """The result of component_restart, which documents it."""

    msg: str = ""
    installed: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    lasting: dict[str, Json] = field(default_factory=dict)
    node_name: str = ""
    backup: str = ""
    snapshots: list[str] = field(default_factory=list)
    lock: str = "none"
    rolled_back: bool = False
    witnesses: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    diff: list[dict[str, str]] = field(default_factory=list)

    def summary(self, check_mode: bool) -> str:
        """Say in one line what was restarted and checked, and how long that took."""
        seconds = self.seconds
        each = ", ".join(f"{name} ({seconds[name]}s)" if name in seconds else name for name in self.restarted)
        verbs = ("would reload", "would restart") if check_mode else ("reloaded", "restarted")
        parts = [f"{verb} {names}" for verb, names in zip(verbs, (", ".join(self.reloaded), each)) if names]
        if self.removed:
            parts.append(f"{'would remove' if check_mode else 'removed'} {', '.join(self.removed)}")
        if not parts or check_mode:
            return "; ".join(parts) or "nothing to restart"
        passed = list(self.witnesses.values()).count(PASSED)
        if passed:
            parts.append(f"{passed} smoke tests passed ({seconds['witnesses']}s)")
        if "canary" in seconds:
            parts.append(f"watched as the canary ({seconds['canary']}s)")
        return "; ".join([*parts, f"{seconds['total']}s in all"])
