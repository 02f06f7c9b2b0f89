"""Print plain lines for the operator, whatever the callback makes of results."""

from __future__ import annotations

import contextlib
import time
from dataclasses import dataclass
from typing import Callable, Iterable, Iterator

from ansible import constants
from ansible.utils.display import Display

from ..module_utils import clock
from .run_state import RunState

LONGEST_SILENCE = 7
_FIRST_LINE_AFTER = 5


@dataclass
class _LastProgressLine:
    time: float = 0


def is_read_by_people() -> bool:
    """Whether Ansible's default callback prints the run. Another's output may be read by a program."""
    return bool(constants.DEFAULT_STDOUT_CALLBACK.rpartition(".")[2] == "default")


def say(lines: Iterable[str]) -> None:
    Display().display("\n".join(lines), stderr=not is_read_by_people())


@contextlib.contextmanager
def showing_progress(state: RunState, is_busy: Callable[[], object], report: Callable[[float], None]) -> Iterator[None]:
    """Call `report` with the seconds so far, once in each silence, however many hosts are busy."""
    began = time.time()

    def tick() -> None:
        now = time.time()
        if now - began < _FIRST_LINE_AFTER or not is_busy():
            return
        with state.held(_LastProgressLine) as last:
            if now - last.time < LONGEST_SILENCE:
                return
            last.time = now
        report(now - began)

    with clock.every(1, tick):
        yield
