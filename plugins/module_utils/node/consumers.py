"""Consumers: other static pods and units that use the cluster's files, and that the operator wants restarted."""

from __future__ import annotations

import glob
import logging
import os
from typing import Iterator, Sequence

from ..config.args import Flags, parse_argv
from ..config.consumers import Wanted
from ..config.manifest import Manifest
from ..config.urls import Endpoint
from ..errors import FormatError, log_and_ignore
from . import processes, systemd
from .component import Component
from .processes import Process
from .references import Reader, follow, in_folder, paths_in
from .static_pod import StaticPod, manifests_in
from .units import Unit

log = logging.getLogger(__name__)


def find(asked: Sequence[Wanted], manifest_dir: str, read: Reader) -> Iterator[Component]:
    """Yield the consumers that this host has. A pod's further containers are called POD/CONTAINER."""
    manifests = manifests_in(manifest_dir, read, [each.name for each in asked]) if asked else {}
    for each in asked:
        if each.name in manifests:
            with log_and_ignore(log, f"the manifest of {each.name} cannot be read", FormatError):
                source = manifests[each.name][0]
                whole = Manifest(read(source) or b"")
                yield from (Pod(each, source, read, whole, container) for container in whole.of_each_container())
        elif systemd.installed(each.name):
            yield Service(each, read)


class Pod(StaticPod):
    manifest: Manifest

    def __init__(self, asked: Wanted, source: str, read: Reader, whole: Manifest, manifest: Manifest) -> None:
        suffix = "" if manifest.container is whole.container else f"/{manifest.container.get('name')}"
        Component.__init__(self, asked.name + suffix, read)
        self.source, self.manifest, self.flags, self._files = source, manifest, manifest.flags, asked.files

    def process(self) -> Process | None:
        """Find the process by its pod's UID, since the program may have any name."""
        uids = {folder.rpartition("_")[2] for folder in glob.glob(self._log_folders)}
        found = (each for each in processes.running() if each.pod_uid(self.container) in uids)
        return min(found, key=lambda each: (each.ticks, each.pid), default=None)

    def drift(self, process: Process) -> list[str]:
        """Report no drift: the collection does not manage this pod's manifest."""
        return []

    def probes(self) -> list[tuple[Endpoint, str]]:
        return self.manifest.probes() if self.manifest.spec.get("hostNetwork") else []

    def host_path(self, path: str) -> str:
        mount = self.manifest.mount_of(path)
        return mount[0] if mount else ""

    def loads(self) -> list[str]:
        """Return the credentials that the pod mounts or names, or else those in the folders that it mounts."""
        mounts = self.manifest.mount_paths
        found = [*self._files, *_credentials(self, [*mounts, *paths_in(self.flags, self.manifest.env)], self._read)]
        return _real(
            found or _credentials(self, [path for each in mounts for path in self._files_in(each)], self._read)
        )

    def _files_in(self, mount: str) -> list[str]:
        folder = self.host_path(mount)
        return in_folder(mount, os.listdir(folder)) if os.path.isdir(folder) else []


class Service(Unit):
    def __init__(self, asked: Wanted, read: Reader) -> None:
        super().__init__(asked.name, read)
        properties, self._files = systemd.show(self.name), asked.files
        self.read_environment(properties)
        self.flags = parse_argv(systemd.command_line(properties))

    def process(self) -> Process | None:
        return processes.process(int(systemd.show(self.name).get("MainPID") or 0))

    def running_flags(self, process: Process) -> Flags:
        return parse_argv(process.argv)

    def loads(self) -> list[str]:
        process = self.process()
        words = [word.rpartition("=")[2] for word in process.argv[1:]] if process else []
        named = [*paths_in(self.flags, self.environment), *(word for word in words if word.startswith("/"))]
        return _real([*self._files, *_credentials(self, named, self._read)])


def _credentials(user: Component, paths: Sequence[str], read: Reader) -> list[str]:
    """Return the PEM files and kubeconfigs that these paths lead to."""
    return [each.path for each in follow(paths, user.host_path, read) if each.is_kubeconfig or each.document is None]


def _real(paths: Sequence[str]) -> list[str]:
    return sorted({os.path.realpath(path) for path in paths})
