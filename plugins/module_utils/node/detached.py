"""Run work in a process that outlives its caller. This file may use the standard library only."""

from __future__ import annotations

import os
import pickle
import traceback
from typing import Callable

from ..errors import Day2Error
from ..records import Json

_KILLED = (
    "The module's process was killed on the host, perhaps for lack of memory. Run again: that finishes or undoes what"
    " it had begun."
)


class Killed(Day2Error):
    """The detached process ended without a result."""


def run(work: Callable[[], Json]) -> Json:
    """Return the result of `work`, which runs to its end even if this process is killed meanwhile.

    The child has none of the caller's threads, so `work` must import nothing that one of those would have to fetch.
    """
    status, writing = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.close(status)
            os.setsid()
            _send_result(work, writing)
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with open(status, "rb") as pipe:
            result, crash = pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):
        raise Killed(_KILLED, changed=True) from None
    finally:
        os.waitpid(child, 0)
    if crash:
        raise RuntimeError(crash)
    return dict(result)


def _send_result(work: Callable[[], Json], descriptor: int) -> None:
    try:
        answer = pickle.dumps((work(), ""))
    except Exception:
        answer = pickle.dumps(({}, traceback.format_exc()))
    with open(descriptor, "wb") as pipe:
        pipe.write(answer)
