"""Polling."""

from __future__ import annotations

import time
from typing import Callable


def until(condition: Callable[[], object], seconds: float, pause: float = 0.1) -> bool:
    """False if it did not come to hold in time. It is always asked once."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
    return True
