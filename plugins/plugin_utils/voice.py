"""Plain lines for the operator, whatever the callback makes of results."""

from __future__ import annotations

import contextlib
import time
from typing import Callable, Iterable, Iterator

from ansible import constants
from ansible.utils.display import Display

from ..module_utils import clock
from .run_folder import shared_note

LONGEST_SILENCE = 7


def say(lines: Iterable[str]) -> None:
    """Another callback's output may be read by a program, so beside one these go to stderr."""
    is_default = constants.DEFAULT_STDOUT_CALLBACK.rpartition(".")[2] == "default"
    Display().display("\n".join(lines), stderr=not is_default)


@contextlib.contextmanager
def breaking_silence(news: Callable[[float], str | None]) -> Iterator[None]:
    """`news` gets the seconds so far. However many hosts are at work, one line is said in each silence."""
    began = time.time()

    def tick() -> None:
        now = time.time()
        line = news(now - began) if now - began >= 5 else None
        with shared_note("spoke") as note:
            if line and now - note.get("at", 0) >= LONGEST_SILENCE:
                note["at"] = now
                say([line])

    with clock.every(1, tick):
        yield
