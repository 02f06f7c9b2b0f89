"""Work out the writes that remove the operator's files, and refuse to remove one that is still in use."""

from __future__ import annotations

import os
from typing import Iterator, Sequence

from ..config.manifest import Manifest
from ..errors import Day2Error, FormatError
from .component import Component
from .files import Write
from .host import Host
from .references import follow


def removals(view: Host, paths: Sequence[str]) -> list[Write]:
    """Return a write for each of these files that is there. `view` is the host with all other changes made."""
    writes = []
    for given in dict.fromkeys(paths):
        folder, name = os.path.split(view.reroot(given))
        # Of a symlink, only the link is removed.
        path = os.path.join(os.path.realpath(folder), name)
        if not view.exists(path) and not os.path.islink(path):
            continue
        reason = next(_refusals(view, path), None)
        if reason:
            raise Day2Error(f"Not removing {given} on {view.name}: {reason}")
        writes.append(Write(path, None))
    return writes


def _refusals(view: Host, path: str) -> Iterator[str]:
    drop = "Take its entry out of day2_files"
    if not view.may_write(path):
        yield f"it lies outside {view.dir}, which is not this host's own folder. {drop}"
    if os.path.exists(path) and not os.path.isfile(path):
        yield f"it is not a regular file. {drop}"
    if path.startswith(os.path.realpath(view.state.folder) + "/"):
        yield f"it is part of the collection's own state. {drop}"
    real, manifests = os.path.realpath(path), view.listing(view.manifest_dir)
    if path in manifests or real in map(os.path.realpath, manifests):
        yield f"it is a static pod's manifest, and the kubelet would stop that pod. {drop}"
    for name, component in view.restartable.items():
        if component.problem:
            yield f"it is unknown whether {name} loads it, since {component.problem}"
        if real in _inputs(view, component):
            yield (
                f"{name} would still load it. Set the flag or field that leads to it to null, and run"
                " day2.kubeadm.reconcile"
            )
    for manifest in filter(os.path.isfile, manifests):
        # The kubelet ignores hidden files.
        if os.path.basename(manifest).startswith("."):
            continue
        try:
            if real in _mounted(view, Manifest(view.read(manifest) or b"")):
                yield f"{manifest} would still mount it, and that pod could not start. Take that volume away first"
        except FormatError as error:
            yield f"it is unknown whether {manifest} mounts it: {error}. Repair that file, or move it away"


def _inputs(view: Host, component: Component) -> set[str]:
    """Return every file that the component's settings lead to, of whatever kind."""
    found = [component.source, *component.loads()]

    def note(path: str) -> str:
        found.append(component.host_path(path))
        return found[-1]

    fields = component.settings.values() if component is view.kubelet else ()
    follow([*component.inputs(), *(each[0] for each in fields if each[0].startswith("/"))], note, view.read)
    return {os.path.realpath(path) for path in found if path}


def _mounted(view: Host, manifest: Manifest) -> set[str]:
    volumes = [(each.get("hostPath") or {}).get("path") for each in manifest.spec.get("volumes") or []]
    mounts = [each.mount_of(path) for each in manifest.of_each_container() for path in each.mount_paths]
    paths = [*volumes, *(mount[0] for mount in mounts if mount)]
    return {os.path.realpath(view.reroot(str(path))) for path in paths if path}
