"""Stop components. While their data is replaced, keep them stopped even through a reboot."""

from __future__ import annotations

import signal
from typing import Collection

from .. import clock, progress
from ..config.components import ETCDS, KUBELET
from ..errors import Day2Error
from ..node import systemd
from ..node.component import Component
from ..node.host import Host
from . import stopping

# An API server would wait a minute for its watches.
_GRACE = 2


def halt(host: Host, names: Collection[str], timeout: float) -> None:
    """Stop these components, keep them stopped, and wait until their processes have gone."""
    hold(host, names)
    _end(host, names, timeout)


def stop(host: Host, names: Collection[str], timeout: float) -> None:
    """Like `halt`, but a boot starts them again."""
    for unit in units_of(host, names):
        systemd.control("stop", unit)
    if names:
        _end(host, names, timeout)


def _end(host: Host, names: Collection[str], timeout: float) -> None:
    components = [host.components[name] for name in names]
    progress.waiting_for(f"{', '.join(names)} to stop")
    found = [(each, each.process()) for each in components]
    running = [(each, process) for each, process in found if process]
    flags = {each.name: each.running_flags(process) for each, process in running}
    for _, process in running:
        process.signal(signal.SIGTERM)
    deadline = clock.now() + _GRACE
    for each, process in running:
        if each.name in ETCDS:
            stopping.end(process, flags[each.name])
        elif not clock.until(lambda gone=process: not gone.alive, deadline - clock.now()):  # type: ignore[misc]
            process.signal(signal.SIGKILL)
    if not clock.until(lambda: not any(map(_runs, components)), timeout):
        left = ", ".join(each.name for each in components if _runs(each))
        raise Day2Error(f"{left} on {host.name} has not stopped after {timeout:.0f}s. End it")


def hold(host: Host, names: Collection[str]) -> None:
    """Keep these components from starting. For pods the kubelet is stopped; the host's other containers run on."""
    for unit in units_of(host, names):
        systemd.hold(unit)


def resume(host: Host, names: Collection[str]) -> None:
    for unit in units_of(host, names):
        systemd.release(unit)


def units_of(host: Host, names: Collection[str]) -> list[str]:
    return list(dict.fromkeys(KUBELET if host.components[name].is_pod else name for name in names))


def _runs(component: Component) -> bool:
    return bool(component.process())
