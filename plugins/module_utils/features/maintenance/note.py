"""This host's note of how far its maintenance has got. A killed run's successor goes on from it."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Sequence

from ...node.state import State
from ...records import record

_FILE = "maintenance.json"
# The host is in service and still due; out of service for the tasks; out of service, and its reboot is ordered.
DUE, LEFT, REBOOTING = "due", "left", "rebooting"
# It is back and proved; and so are all the other hosts of its run.
DONE, CLOSED = "done", "closed"


@dataclass(frozen=True)
class Note:
    phase: str = CLOSED
    # A digest of what was asked for, and the first run that set out to do it. A run that goes on keeps that `round`.
    request: str = ""
    round: str = ""
    # The run that is at work here, when it began that, and the boot id then.
    run: str = ""
    since: float = 0
    boot_id: str = ""
    # The units that we have stopped.
    stopped: Sequence[str] = ()
    # What the host had before the tasks: its components, those of them that were down or passed a trial start, its
    # running units, and the smoke tests that passed.
    components: Sequence[str] = ()
    down: Sequence[str] = ()
    tried: Sequence[str] = ()
    units: Sequence[str] = ()
    smoke_tests: Sequence[str] = ()

    @classmethod
    def load(cls, state: State) -> Note:
        return record(cls, state.load(_FILE))

    def save(self, state: State) -> Note:
        state.save(asdict(self), _FILE)
        return self

    @property
    def is_away(self) -> bool:
        return self.phase in (LEFT, REBOOTING)
