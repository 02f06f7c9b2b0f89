"""Tell the time and wait. All waiting goes through here, so that the simulation can supply its own clock."""

from __future__ import annotations

import contextlib
import threading
import time
from typing import Callable, Iterator

now, sleep = time.monotonic, time.sleep


def until(condition: Callable[[], object], seconds: float, pause: float = 0.1) -> bool:
    """Poll `condition`, at least once, until it holds. Return False if `seconds` pass first."""
    deadline = now() + seconds
    while not condition():
        if now() > deadline:
            return False
        sleep(pause)
    return True


@contextlib.contextmanager
def every(seconds: float, action: Callable[[], object]) -> Iterator[None]:
    """Repeat `action` in a background thread while the block runs."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(seconds):
            action()

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
