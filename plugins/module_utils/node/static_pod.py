"""Components that the kubelet runs from a manifest."""

from __future__ import annotations

import glob
import logging
import os
import re
from typing import Callable, Collection, Iterator

from ..config import flag_tables
from ..config.args import Flags, parse_argv
from ..config.components import ETCD, STATIC_PODS
from ..config.envfile import flags_of
from ..config.flag_changes import differences
from ..config.manifest import Manifest
from ..config.urls import Endpoint
from ..errors import FormatError, log_and_ignore
from . import processes
from .component import Component
from .processes import Process
from .references import Reader

log = logging.getLogger(__name__)

POD_LOGS = "/var/log/pods"
_FIRST_BACK_OFF, _LONGEST_BACK_OFF = 9, 330


class StaticPod(Component):
    is_pod = True
    manifest: Manifest | None = None

    def __init__(
        self, name: str, source: str, read: Reader, kubelet_dir: str | None, reroot: Callable[[str], str]
    ) -> None:
        """`kubelet_dir` is None for a manifest that is not this host's own."""
        super().__init__(name, read)
        self.source, self._kubelet_dir, self._reroot = source, kubelet_dir, reroot
        try:
            self.manifest = Manifest(read(source) or b"")
            self.flags = self._effective(self.manifest.flags)
        except FormatError as error:
            self.problem = f"{source} cannot be read: {error}. Repair it"
            process = self.process()
            self.flags = self.running_flags(process) if process else {}

    @property
    def container(self) -> str:
        return str(self.manifest.container.get("name")) if self.manifest else self.name

    @property
    def image(self) -> str:
        return str(self.manifest.container.get("image", "")) if self.manifest else ""

    def process(self) -> Process | None:
        """Find the static pod's process. An ordinary pod may run the same program, but its UID has dashes."""
        if self._kubelet_dir is None:
            return None
        pinned = self.manifest.metadata.get("uid") if self.manifest else None
        found = []
        for each in processes.running((self.name, "hyperkube", "/hyperkube")):
            uid = each.pod_uid(self.container) or ""
            static = uid == pinned or re.fullmatch("[0-9a-f]{32}", uid)
            if static and os.path.isdir(f"{self._kubelet_dir}/pods/{uid}") and "--version" not in each.argv:
                found.append(each)
        return min(found, key=lambda each: each.ticks, default=None)

    def running_flags(self, process: Process) -> Flags:
        return self._effective(parse_argv(process.argv))

    def _effective(self, flags: Flags) -> Flags:
        from_env = flags_of(self.manifest.env) if self.manifest and self.name == ETCD else {}
        return self._as_etcd_reads({**from_env, **flags})

    def drift(self, process: Process) -> list[str]:
        if not self.manifest or self.manifest.through_shell:
            return []
        changed = differences(self.running_flags(process), self.flags)
        # The kubelet fills in $(NAME) from sources that we cannot see.
        flags = [f"--{name}" for name, values in changed.items() if not any("$(" in value for value in values or [])]
        environ = process.environ
        return flags + [
            key for key, value in self.manifest.env.items() if "$" not in value and environ.get(key) != value
        ]

    def runs_like(self, other: StaticPod) -> bool:
        return (self.manifest and self.manifest.pod) == (other.manifest and other.manifest.pod)

    def probes(self) -> list[tuple[Endpoint, str]]:
        return self.manifest.probes() if self.manifest else []

    @property
    def is_amiss(self) -> bool:
        version = self.manifest.version if self.manifest else None
        gone = set(flag_tables.dropped(self.name, version)).intersection(self.flags)
        return bool(self.problem or gone or flag_tables.required(self.name, version, self.flags))

    def starts(self) -> set[str]:
        return set(glob.glob(f"{self._log_folders}/{glob.escape(self.container)}/*.log"))

    @property
    def has_restarted(self) -> bool:
        """The kubelet names a container's log by the number of its restarts."""
        with log_and_ignore(log, f"the logs of {self.name} cannot be listed", OSError):
            return os.path.basename(max(self.starts(), key=os.path.getmtime, default="0.log")) != "0.log"
        return False

    @property
    def _log_folders(self) -> str:
        """A glob for the pod's log folders. The last part of a folder's name is the pod's UID."""
        namespace = self.manifest.metadata.get("namespace") or "default" if self.manifest else "kube-system"
        pod = glob.escape(f"{namespace}_{self.name.partition('/')[0]}")
        return f"{POD_LOGS}/{pod}-*_{'[0-9a-f]' * 32}"

    def log(self) -> list[str]:
        return next((lines for _, lines in self._logs() if lines), [])

    def last_crash(self, process: Process, kubelet: Process) -> list[str]:
        ended, lines = next(((ended, lines) for ended, lines in self._logs() if ended < process.started), (0, []))
        has_waited = kubelet.started < ended and _FIRST_BACK_OFF < process.started - ended < _LONGEST_BACK_OFF
        return lines if has_waited else []

    def _logs(self) -> Iterator[tuple[float, list[str]]]:
        """Yield the time of each container log's last line, and its lines. The newest log comes first."""
        with log_and_ignore(log, f"the log of {self.name} cannot be read", OSError):
            for path in sorted(self.starts(), key=os.path.getmtime, reverse=True):
                with open(path, "rb") as file:
                    file.seek(max(0, os.path.getsize(path) - 200_000))
                    lines = file.read().decode(errors="replace").splitlines()
                yield os.path.getmtime(path), [re.sub(r"^\S+ std(?:out|err) [FP] ", "", line) for line in lines]

    def host_path(self, path: str) -> str:
        mount = self.manifest.mount_of(path) if self.manifest else None
        return self._reroot(mount[0] if mount else path)


def manifests_in(folder: str, read: Reader, pods: Collection[str] = STATIC_PODS) -> dict[str, list[str]]:
    """Return the files that define each of these pods. The kubelet reads every file, whatever its extension."""
    found: dict[str, list[str]] = {}
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else []:
        path = os.path.join(folder, name)
        if name.startswith(".") or os.path.isdir(path):
            continue
        try:
            pod = Manifest(read(path) or b"").name
        except FormatError as error:
            log.debug("taking the pod's name from the file name of %s: %s", path, error)
            pod = re.sub(r"\.(ya?ml|json|manifest)$", "", name)
        if pod in pods:
            found.setdefault(pod, []).append(path)
    return {
        pod: sorted(paths, key=lambda path: os.path.basename(path) != f"{pod}.yaml") for pod, paths in found.items()
    }
