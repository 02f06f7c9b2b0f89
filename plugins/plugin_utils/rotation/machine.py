"""The stages of every rotation: all accept the new, then all use it, then the old goes. Pure decisions.

Each host notes how far it has got, in the same turn as its files: which of `old` and `new` is the `signer`, and whether
that is the `only` one that it accepts.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable, Collection, Mapping

from ...module_utils.errors import Day2Error
from ...module_utils.pki.rotation import ABORT, ISSUE, NONE, RETIRE, TRUST, stage_of
from ...module_utils.records import Json

# The first half of an abort: back to the old signer, while both are still accepted.
TURN_BACK = "turn_back"
Reports = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Move:
    """The next step of a rotation: these hosts are to reach this note."""

    hosts: list[str] = field(default_factory=list)
    target: Json | None = None
    # Whether the rotation ends with it, and is then forgotten.
    cleans: bool = False
    # The host that provides the new key, the public keys of those that get it, and whether it has been made before.
    maker: str = ""
    receivers: Json = field(default_factory=dict)
    under_way: bool = False
    # For the service-account key: who may still have a token of the key that goes.
    holders: list[str] = field(default_factory=list)
    # For encryption: its stage, whether the objects are rewritten first, whether the goal is reached after it, and the
    # control-plane nodes that a restore has left out.
    stage: str = ""
    rewrites: bool = False
    is_last: bool = False
    absent: list[str] = field(default_factory=list)


class Rotation:
    def __init__(self, what: str, reports: Reports, deciders: Collection[str]) -> None:
        """Only the `deciders` say which rotation there is. Any other host can merely hold a stage up."""
        self.what, self.reports, self._deciders = what, reports, deciders
        self.at = {host: stage_of(report["rotation"]) for host, report in reports.items()}
        notes = [reports[host]["rotation"] for host in deciders if reports[host]["rotation"]]
        if len({each["new"] for each in notes}) > 1:
            raise Day2Error(
                f"The hosts are in different rotations of this {what}. Abort each, with an inventory of its own hosts"
            )
        self.note: Json | None = notes[0] if notes else None

    def has_begun(self, stage: str) -> bool:
        return stage in map(self.at.get, self._deciders)

    def due_stage(self) -> str:
        """Return the stage that is not complete, or else the next one. This is for rotations that end in one run."""
        stages = (TRUST, ISSUE, RETIRE)
        furthest = max(index for index, stage in enumerate(stages) if self.has_begun(stage))
        is_complete = set(self.at.values()) == {stages[furthest]} and not self._unfinished(self.at)
        return stages[min(furthest + is_complete, 2)]

    def move(self, stage: str, require_ready: Callable[[bool], None]) -> Move:
        """Return the move for any stage but trust.

        `require_ready` checks what else must hold before going forward. It is told whether the stage has begun.
        """
        if not self.note:
            ended = {self.reports[host]["ended"] for host in self._deciders}
            if stage == ISSUE or (stage == RETIRE) != (RETIRE in ended):
                is_back = stage in (TURN_BACK, ABORT)
                gone = f"The old {self.what} has been retired, so there is no way back"
                raise Day2Error(
                    f"No rotation of this {self.what} is under way. {gone if is_back else 'Run the stage trust first'}"
                )
            return Move(cleans=stage in (RETIRE, ABORT))
        hosts = [host for host, at in self.at.items() if at != NONE]
        if stage in (ISSUE, RETIRE):
            self._require_forward(stage, require_ready)
        else:
            self._require_back(stage, hosts)
        only = stage in (RETIRE, ABORT)
        target = {**self.note, "signer": "new" if stage in (ISSUE, RETIRE) else "old", "only": only}
        return Move([] if stage == TURN_BACK and self.has_begun(ABORT) else hosts, target, cleans=only)

    def require(self, allowed: tuple[str, ...], advice: str) -> None:
        astray = [
            f"{host} {'has not begun' if stage == NONE else f'is at the stage {stage}'}"
            for host, stage in self.at.items()
            if stage not in allowed
        ]
        if astray:
            raise Day2Error(f"{', '.join(astray)}. {advice}")

    def _require_forward(self, stage: str, require_ready: Callable[[bool], None]) -> None:
        before, resuming = TRUST if stage == ISSUE else ISSUE, self.has_begun(stage)
        allowed = (before, stage, NONE) if stage == RETIRE and resuming else (before, stage)
        self.require(allowed, f"Run the stage {before} first, or abort")
        if not resuming:
            self._require_finished(self.at, before)
        require_ready(resuming)

    def _require_back(self, stage: str, hosts: Collection[str]) -> None:
        advice = f"The old {self.what} is being dropped, so there is no way back. Run the stage retire again"
        self.require((NONE, TRUST, ISSUE, ABORT), advice)
        if stage == ABORT:
            self.require((NONE, TRUST, ABORT), "Run the stage abort again")
            if not self.has_begun(ABORT):
                self._require_finished(hosts, ABORT)

    def _require_finished(self, hosts: Collection[str], stage: str) -> None:
        left = self._unfinished(hosts)
        if left:
            raise Day2Error(f"The stage {stage} is not complete on {', '.join(left)}. Run it again")

    def _unfinished(self, hosts: Collection[str]) -> list[str]:
        return [
            f"{host} ({'; '.join(self.reports[host]['unfinished'])})"
            for host in hosts
            if self.reports[host]["unfinished"]
        ]
