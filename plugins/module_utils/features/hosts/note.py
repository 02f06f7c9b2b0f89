"""How far a host has got with joining or leaving. It lasts until that is finished."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Sequence

from ...node.state import State
from ...records import record

BEGUN, JOINED, LEFT = "begun", "joined", "left"
FILE = "membership.json"


@dataclass(frozen=True)
class Note:
    playbook: str = ""
    node: str = ""
    phase: str = ""
    # What a wipe deletes and disables. They are noted first, since the wipe deletes the files that name them.
    paths: Sequence[str] = ()
    units: Sequence[str] = ()
    # The run that has begun its join.
    attempt: str = ""

    @classmethod
    def load(cls, state: State) -> Note:
        return record(cls, state.load(FILE))

    def save(self, state: State) -> None:
        state.save(asdict(self), FILE)
