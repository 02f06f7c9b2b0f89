"""Find the components that this host runs, and read its files as they are or as they will be."""

from __future__ import annotations

import copy
import hashlib
import os
import socket
from typing import Any, Iterable, Sequence

from ..config.args import last
from ..config.components import ALL, ETCDS, KUBELET
from ..config.consumers import Wanted
from ..errors import FormatError
from . import consumers, files, systemd
from .component import Component
from .files import Content, Link, Write
from .journal import Journal, pending
from .state import DEFAULT_DIR, State
from .state_shapes import PROGRAMS
from .static_pod import StaticPod, manifests_in
from .units import EtcdUnit, Kubelet

KUBERNETES_DIR = "/etc/kubernetes"
ETCD_CERT_DIR = "/etc/ssl/etcd/ssl"


class Host:
    """The host's components and files. `after` gives the same view as it would be after some writes.

    A folder that this host's kubelet does not use is not live: it has no processes, and nothing outside it is written.
    """

    def __init__(
        self,
        kubernetes_dir: str | None = None,
        manifest_dir: str | None = None,
        state_dir: str | None = None,
        etcd_cert_dir: str | None = None,
        host_name: str | None = None,
        asked_for: Sequence[Wanted] = (),
    ) -> None:
        self._asked_for = asked_for
        self.name = host_name or socket.gethostname()
        self.etcd_cert_dir = etcd_cert_dir or ETCD_CERT_DIR
        self._overlay: dict[str, Content] = {}
        kubelet = Kubelet(self.read, KUBERNETES_DIR)
        own_dir = os.path.dirname(kubelet.kubeconfig)
        own_manifests = kubelet.setting("pod-manifest-path", "staticPodPath") or f"{own_dir}/manifests"
        if manifest_dir and not _same(manifest_dir, own_manifests):
            self.live, default_dir = False, os.path.dirname(os.path.abspath(manifest_dir))
        else:
            self.live, default_dir = not kubernetes_dir or _same(kubernetes_dir, own_dir), own_dir
        self.dir = os.path.abspath(kubernetes_dir or default_dir)
        self.manifest_dir = os.path.abspath(manifest_dir or (own_manifests if self.live else f"{self.dir}/manifests"))
        self.state = State(state_dir or self._default_state_dir())
        self.observe()

    def observe(self) -> None:
        """Read the components afresh."""
        found: dict[str, Component] = {}
        kubelet = Kubelet(self.read, self.dir) if self.live else None
        if kubelet and kubelet.has_joined:
            found[KUBELET] = kubelet
            kubelet.programs = self.note(PROGRAMS, f"{KUBELET}.json")
        for name, paths in manifests_in(self.manifest_dir, self.read).items():
            found[name] = pod = StaticPod(name, paths[0], self.read, kubelet.root_dir if kubelet else None, self.reroot)
            if len(paths) > 1:
                pod.problem = (
                    f"{paths[1]} defines the same pod as {paths[0]}, and the kubelet may run either. "
                    f"Move it out of {self.manifest_dir}"
                )
        for name in ETCDS:
            properties = systemd.show(name) if self.live and name not in found and systemd.installed(name) else {}
            is_active = properties.get("ActiveState", "inactive") != "inactive"
            if is_active or properties.get("UnitFileState") == "enabled" or (properties and systemd.is_held(name)):
                found[name] = EtcdUnit(name, self.read, properties)
        self.components = {name: found[name] for name in ALL if name in found}
        self._consumers: dict[str, Component] | None = None

    @property
    def consumers(self) -> dict[str, Component]:
        """Other static pods and units, which restart when a file that they use changes."""
        if self._consumers is None:
            found = consumers.find(self._asked_for if self.live else (), self.manifest_dir, self.read)
            self._consumers = {each.name: each for each in found}
        return self._consumers

    @property
    def restartable(self) -> dict[str, Component]:
        return {**self.components, **self.consumers}

    def after(self, writes: Iterable[Write]) -> Host:
        """Return a view of this host as it would be after these writes."""
        changes = {write.path: write.content for write in writes}
        if not changes:
            return self
        view = copy.copy(self)
        view._overlay = {**self._overlay, **changes}
        view.observe()
        return view

    def as_it_will_be(self, writes: Iterable[Write] = ()) -> Host:
        """Return the view after these writes, and after those that an interrupted run did not get to."""
        return self.after([*pending(Journal.unfinished(self.state)), *writes])

    def read(self, path: str) -> bytes | None:
        if "\0" in path:
            raise FormatError("its name holds a null character")
        if not self._overlay and os.path.isfile(path):
            return files.read(path)
        real = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        link = self._overlay.get(real)
        if isinstance(link, Link) or os.path.islink(real):
            real = os.path.realpath(link.target if isinstance(link, Link) else real)
        content = self._overlay.get(real, Link(real))
        return files.read(content.target) if isinstance(content, Link) else content

    def exists(self, path: str) -> bool:
        real = os.path.realpath(path)
        return self._overlay[real] is not None if real in self._overlay else os.path.exists(real)

    def listing(self, folder: str) -> list[str]:
        real = os.path.realpath(folder)
        present = [os.path.join(real, name) for name in os.listdir(real)] if os.path.isdir(real) else []
        return sorted({*present, *(path for path in self._overlay if os.path.dirname(path) == real)})

    def note(self, *parts: str) -> dict[str, Any]:
        """Return a document of the state folder, as this view has it."""
        return self.state.decode(self.read(self.state.path(*parts)), *parts)

    def may_write(self, path: str) -> bool:
        return self.live or any(_inside(path, folder) for folder in (self.dir, self.state.folder))

    @property
    def kubelet(self) -> Kubelet | None:
        found = self.components.get(KUBELET)
        return found if isinstance(found, Kubelet) else None

    @property
    def node_name(self) -> str:
        return last(self.kubelet.flags if self.kubelet else {}, "hostname-override", socket.gethostname()).lower()

    def reroot(self, path: str) -> str:
        """Map a path in /etc/kubernetes into `dir`, if that is a copy: a copy still names the original's files."""
        moved = not self.live and path.startswith(KUBERNETES_DIR + "/") and not path.startswith(self.dir + "/")
        return self.dir + path[len(KUBERNETES_DIR) :] if moved else path

    def _default_state_dir(self) -> str:
        if self.live:
            return DEFAULT_DIR
        base = DEFAULT_DIR if os.geteuid() == 0 else os.path.expanduser("~/.local/state/day2")
        return f"{base}/folders/{hashlib.sha256(os.fsencode(os.path.realpath(self.dir))).hexdigest()[:16]}"


def _same(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def _inside(path: str, folder: str) -> bool:
    return os.path.realpath(path).startswith(os.path.realpath(folder).rstrip("/") + "/")
