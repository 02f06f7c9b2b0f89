"""Watch a host after its turn, for a fault that takes a while to show."""

from __future__ import annotations

import logging
from typing import Callable, Collection

from .. import clock, progress
from ..cluster.access import Access
from . import health
from .proof import failure

log = logging.getLogger(__name__)

_EVERY = 3
# One slow answer is no fault.
_MISSES = 3


def watch(access: Access, names: Collection[str], seconds: float, run_smoke_tests: Callable[[], None]) -> None:
    """Raise if one of these components exits or stays unhealthy. `run_smoke_tests` raises if a smoke test fails."""
    host, deadline = access.host, clock.now() + seconds
    processes = {name: host.restartable[name].process() for name in names}
    misses = dict.fromkeys(names, 0)
    progress.waiting_for(f"the canary to stay healthy for {seconds:.0f}s")
    while clock.now() < deadline or any(misses.values()):
        clock.sleep(min(_EVERY, seconds))
        for name, process in processes.items():
            component = host.restartable[name]
            has_exited = not (process and process.alive)
            error = "it exited" if has_exited else health.error_of(access, component)
            misses[name] = misses[name] + 1 if error else 0
            if error:
                log.debug("the canary's %s has failed %d times in a row: %s", name, misses[name], error)
            if has_exited or misses[name] >= _MISSES:
                raise failure(component, f"{name} on {host.name} came up, but failed as the canary: {error}")
        run_smoke_tests()
