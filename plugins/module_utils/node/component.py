"""What all components have in common, however they are run."""

from __future__ import annotations

import logging
import os
from typing import Any

from ..config import etcd_file
from ..config.args import Flags, last
from ..config.components import ETCDS
from ..config.flag_rules import OUTPUTS, named_paths, possible_paths
from ..config.urls import Endpoint
from ..errors import FormatError
from ..pki import kubeconfig
from .processes import Process
from .references import Reader, Reference, follow

log = logging.getLogger(__name__)


class Component:
    """A component as configured on disk, with the means to find its process."""

    # The file that holds its flags, and why that file cannot be used, if so.
    source = ""
    problem = ""
    # Whether the kubelet starts it, and replaces it when its source changes. Otherwise systemd does, when told.
    is_pod = False

    def __init__(self, name: str, read: Reader) -> None:
        self.name = name
        self.flags: Flags = {}
        self._read = read

    @property
    def settings(self) -> Flags:
        """The settings in its `source` file."""
        return self.flags

    @property
    def flags_at_next_start(self) -> Flags:
        return self.flags

    def process(self) -> Process | None:
        raise NotImplementedError

    def running_flags(self, process: Process) -> Flags:
        raise NotImplementedError

    def drift(self, process: Process) -> list[str]:
        """Return the settings in which the process differs from the disk."""
        return []

    @property
    def is_amiss(self) -> bool:
        """Whether its source needs attention, whatever flags are wanted."""
        return bool(self.problem)

    @property
    def image(self) -> str:
        """A pod's image. Any other component has none."""
        return ""

    def has_new_program(self, old: Any) -> bool:
        """Return whether this component would start another program than `old`, which is itself with other files."""
        return bool(self.image != old.image)

    def runs_like(self, other: Any) -> bool:
        """Return whether `other`, this component with another version of `source`, would run the same process."""
        raise NotImplementedError

    def probes(self) -> list[tuple[Endpoint, str]]:
        """Return the endpoints and paths of the kubelet's health probes."""
        return []

    def starts(self) -> set[str]:
        """Return a distinct string for each recent attempt to start the component."""
        raise NotImplementedError

    @property
    def has_restarted(self) -> bool:
        """Whether it is a pod whose newest container is not the pod's first."""
        return False

    def log(self) -> list[str]:
        raise NotImplementedError

    def last_crash(self, process: Process, kubelet: Process) -> list[str]:
        """Return the previous container's log, if this kubelet delayed `process` by a crash back-off."""
        return []

    def host_path(self, path: str) -> str:
        """Return the path on the host for a path as the component sees it."""
        return path

    def path(self, flag: str) -> str:
        """Return the file on this host that a flag names, or ""."""
        value = last(self.flags, flag)
        return self.host_path(value) if value.startswith("/") else ""

    def references(self) -> list[Reference]:
        """Return the certificates, keys and config files that the component's flags lead to."""
        return follow(self.inputs(), self.host_path, self._read)

    def inputs(self) -> list[str]:
        """Return the values of its flags that may be files which it reads, as it sees them."""
        return [path for name, path in possible_paths(self.flags) if name not in OUTPUTS]

    def loads(self) -> list[str]:
        """Return the files that the component reads when it starts."""
        paths = [each.path for each in self.references()]
        for name, path in named_paths(self.flags):
            if name not in OUTPUTS:
                paths += [self.host_path(path), *(self._named_in(path) if name.endswith("kubeconfig") else [])]
        return sorted({os.path.realpath(path) for path in paths if path and not os.path.isdir(path)})

    def _as_etcd_reads(self, flags: Flags) -> Flags:
        """Return the flags that take effect. With a config file, etcd ignores all other flags and variables."""
        path = last(flags, "config-file") if self.name in ETCDS else ""
        if not path:
            return flags
        try:
            return {**etcd_file.flags_in(self._read(self.host_path(path)) or b""), "config-file": [path]}
        except FormatError as error:
            self.problem = f"{self.host_path(path)}, {self.name}'s --config-file, cannot be read: {error}. Repair it"
            return {"config-file": [path]}

    def _named_in(self, path: str) -> list[str]:
        try:
            config = kubeconfig.Kubeconfig(self._read(self.host_path(path)) or b"")
        except FormatError as error:
            log.debug("the files that %s names are unknown: %s", path, error)
            return []
        named = (config.referenced(field) for field in (kubeconfig.CA, kubeconfig.CERT, kubeconfig.KEY))
        return [self.host_path(os.path.join(os.path.dirname(path), each)) for each in named if each]
