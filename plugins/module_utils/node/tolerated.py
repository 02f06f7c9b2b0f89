"""Files that look broken to us, and that a component has shown that it starts with."""

from __future__ import annotations

import os

from ..config.flag_rules import named_paths
from ..errors import FormatError
from . import files, staleness
from .component import Component
from .host import Host
from .static_pod import StaticPod, manifests_in


def tolerates(host: Host, view: Host, name: str, path: str) -> bool:
    """Say whether a file will be, in `view`, as the component found it at its last start.

    Our parsers are stricter than some of Kubernetes', and a program does not open every file that its flags name.
    """
    old, new, real = host.components.get(name), view.components[name], os.path.realpath(path)
    if not old or _content(host, real) != _content(view, real):
        return False
    if not host.exists(real) and real in unmounted(old) & unmounted(new):
        return True
    process = old.process()
    if process and isinstance(old, StaticPod) and real == os.path.realpath(old.source):
        # The kubelet stops a pod whose manifest it cannot read. It takes one with a key twice.
        is_alone = len(manifests_in(view.manifest_dir, view.read)[name]) == 1
        return is_alone and not old.manifest and files.changed_at(real) < process.started
    if not process or old.drift(process) or real not in old.loads():
        return False
    if host.exists(real):
        return real not in staleness.changed_files(host, old, process)
    # Deleting it after the start would have changed the folder.
    folder = os.path.dirname(real)
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return files.changed_at(folder) < process.started


def unmounted(component: Component) -> set[str]:
    """Return the host's paths for the files that a pod's flags name, and that can only come from its image."""
    if not isinstance(component, StaticPod) or not component.manifest:
        return set()
    inside = (path for _, path in named_paths(component.flags) if not component.manifest.mount_of(path))
    return {os.path.realpath(component.host_path(path)) for path in inside}


def _content(host: Host, path: str) -> bytes | str | None:
    try:
        return host.read(path)
    except FormatError as error:
        return str(error)
