"""The passing of time. All that waits does so through here, so that a simulation can supply the clock."""

from __future__ import annotations

import contextlib
import threading
import time
from typing import Callable, Iterator

now, sleep = time.monotonic, time.sleep


def until(condition: Callable[[], object], seconds: float, pause: float = 0.1) -> bool:
    """False if it did not come to hold in time. It is always asked once."""
    deadline = now() + seconds
    while not condition():
        if now() > deadline:
            return False
        sleep(pause)
    return True


@contextlib.contextmanager
def every(seconds: float, action: Callable[[], object]) -> Iterator[None]:
    """Do that in the background while the block runs."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(seconds):
            action()

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
