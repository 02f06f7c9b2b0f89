"""Watch a host after its turn, for a fault that takes a while to show."""

from __future__ import annotations

from typing import Callable, Collection

from .. import clock
from ..cluster.access import Access
from . import health
from .proof import failure

_EVERY = 3
# One slow answer is no fault.
_MISSES = 3


def watch(access: Access, names: Collection[str], seconds: float, run_smoke_tests: Callable[[], None]) -> None:
    """Raise if one of these exits or stays unhealthy. `run_smoke_tests` raises if a witness fails."""
    host, deadline = access.host, clock.now() + seconds
    processes = {name: host.restartable[name].process() for name in names}
    misses = dict.fromkeys(names, 0)
    while clock.now() < deadline or any(misses.values()):
        clock.sleep(min(_EVERY, seconds))
        for name, process in processes.items():
            component = host.restartable[name]
            has_exited = not (process and process.alive)
            error = "it exited" if has_exited else health.error_of(access, component)
            misses[name] = misses[name] + 1 if error else 0
            if has_exited or misses[name] >= _MISSES:
                raise failure(component, f"{name} on {host.name} came up, but failed as the canary: {error}")
        run_smoke_tests()
