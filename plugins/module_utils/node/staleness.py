"""Find out whether a process has loaded what is on disk."""

from __future__ import annotations

import logging
import os
from typing import Iterable

from ..config.components import APISERVER, KUBELET, LEASE_HOLDERS
from ..errors import FormatError
from . import files
from .component import Component
from .host import Host
from .processes import Process

log = logging.getLogger(__name__)

# A kubelet writes its own kubeconfig and serving certificate just after its first start.
_KUBELET_STARTUP = 10
FROZEN = "it is frozen (SIGSTOP), as a turn that was cut short may leave it"


def reason(host: Host, component: Component) -> str | None:
    """Return why a running component needs a restart, or None."""
    process = component.process()
    if not process:
        return None
    drift, changed = component.drift(process), changed_files(host, component, process)
    if not process.alive:
        return None
    if is_frozen(component):
        return FROZEN
    if drift:
        return f"it runs with other settings than {component.source} has ({', '.join(drift)})"
    return f"it has not loaded {', '.join(changed)}" if changed else None


def is_frozen(component: Component) -> bool:
    """Return whether the component is one that a turn freezes, and its process is stopped by SIGSTOP."""
    process = component.process() if component.name in (APISERVER, *LEASE_HOLDERS) else None
    return bool(process and process.frozen)


def has_changed(host: Host, component: Component, path: str) -> bool:
    process = component.process()
    return bool(path and process and os.path.realpath(path) in changed_files(host, component, process))


def pending_restarts(host: Host) -> dict[str, str]:
    reasons = {name: reason(host, component) for name, component in host.restartable.items()}
    pending = {name: why for name, why in reasons.items() if why}
    log.debug("pending restarts: %s", pending or "none")
    return pending


def record(host: Host, components: Iterable[Component], reloaded: bool = False) -> None:
    """Note what each process has loaded. From now on a file counts as changed only if its content is.

    With `reloaded`, the processes count as having loaded all that is on disk now.
    """
    records = host.state.load("loaded.json")
    updated = dict(records)
    for component in components:
        process = component.process()
        if process:
            known = _recorded(host, component, process)
            changed = [] if reloaded else changed_files(host, component, process)
            digests = {
                path: known.get(path, "other") if path in changed else _digest(path) for path in component.loads()
            }
            updated[component.name] = {"process": process.identity, "files": digests}
    if updated != records:
        host.state.save(updated, "loaded.json")


def _recorded(host: Host, component: Component, process: Process) -> dict[str, str]:
    entry = host.state.load("loaded.json").get(component.name, {})
    return entry["files"] if entry.get("process") == process.identity else {}


def changed_files(host: Host, component: Component, process: Process) -> list[str]:
    known = _recorded(host, component, process)
    since = process.started
    kubelet = host.kubelet if component.name == KUBELET else None
    its_own = [os.path.realpath(path) for path in (kubelet.kubeconfig, *kubelet.serving_pair)] if kubelet else []

    def changed(path: str) -> bool:
        if path in known:
            return known[path] != _digest(path)
        return files.changed_at(path) > since + (_KUBELET_STARTUP if path in its_own else 0)

    return [path for path in component.loads() if changed(path)]


def _digest(path: str) -> str:
    try:
        return files.digest(files.read(path))
    except FormatError as error:
        log.debug("%s has no digest: %s", path, error)
        return "unreadable"
