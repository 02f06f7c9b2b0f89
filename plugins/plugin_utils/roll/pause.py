"""The wait between two turns. It is the run's, so it also holds between rolls and under `serial`."""

from __future__ import annotations

import time
from typing import Callable

from ..run_folder import shared_note


def begin(seconds: float | None = None) -> None:
    """Without `seconds`, the latest turn's pause starts again."""
    with shared_note("pause") as note:
        note.update(seconds=note.get("seconds", 0) if seconds is None else seconds, since=time.monotonic())


def wait(say: Callable[[str], None]) -> None:
    with shared_note("pause") as note:
        left = note.get("since", 0) + note.get("seconds", 0) - time.monotonic()
    if left > 0:
        say(f"pausing for {left:.0f}s after the last turn (day2_turn_pause)")
        time.sleep(left)
