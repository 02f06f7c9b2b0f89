"""Components that systemd runs: the kubelet, and Kubespray's etcd."""

from __future__ import annotations

import copy
import glob
import logging
import os
import re
import shlex
from typing import Any

from ..config import documents, kubelet
from ..config.args import Flags, is_true, last, parse_argv, same
from ..config.components import KUBELET
from ..config.envfile import EnvFile, flags_of
from ..config.flag_changes import differences
from ..errors import FormatError, log_and_ignore
from . import processes, systemd
from .component import Component
from .processes import Process
from .references import Reader

log = logging.getLogger(__name__)

# The kubelet's store is its folder of rotating certificates. This suffix marks a client certificate that we put there,
# which needs a restart, unlike one that the kubelet got itself.
OUR_STORE_SUFFIX = "-day2.pem"
_RUNTIME = "unix:///run/containerd/containerd.sock"
# systemd splits a variable's value at the spaces outside quotes, and removes the quotes.
_WORD, _QUOTED = r"""(?:"[^"]*"|'[^']*'|\S)+""", r"""(["'])(.*?)\1"""


class Unit(Component):
    def read_environment(self, properties: dict[str, str]) -> None:
        self.environment: dict[str, str] = {}
        with log_and_ignore(log, f"the Environment of {self.name} cannot be parsed", ValueError):
            self.environment.update(word.partition("=")[::2] for word in shlex.split(properties.get("Environment", "")))
        for path in systemd.environment_files(properties):
            try:
                data = self._read(path)
                self.environment.update(EnvFile(data or b"").values)
                self.source = path if data is not None or not self.source else self.source
            except FormatError as error:
                self.source, self.problem = path, f"{path} cannot be read: {error}. Repair it"

    def runs_like(self, other: Unit) -> bool:
        mine, theirs = self.environment, other.environment
        return all(same(key, [mine.get(key, "")], [theirs.get(key, "")]) for key in {*mine, *theirs})

    def starts(self) -> set[str]:
        """Return a string for each start. systemd waits before it tries again, so an exit counts as the next start."""
        unit = systemd.show(self.name)
        over = unit.get("SubState", "").startswith(("auto-restart", "failed"))
        return {f"restart {unit.get('NRestarts')}", *(["exit", "retry"] if over else [])}

    def log(self) -> list[str]:
        return systemd.log(self.name)


class EtcdUnit(Unit):
    def __init__(self, name: str, read: Reader, properties: dict[str, str]) -> None:
        super().__init__(name, read)
        self.argv, self.user = systemd.command_line(properties), properties.get("User", "")
        self.read_environment(properties)
        self.flags = self._as_etcd_reads({**flags_of(self.environment), **parse_argv(self.argv)})
        process = self.process() if self.problem else None
        if process:
            self.flags = self.running_flags(process)

    def process(self) -> Process | None:
        main = processes.process(int(systemd.show(self.name).get("MainPID") or 0))
        if not main or main.program == "etcd":
            return main
        # The unit runs a wrapper, such as `docker run`.
        name = last(self.flags, "name")
        return next(
            (each for each in processes.running(["etcd"]) if name and last(self.running_flags(each), "name") == name),
            None,
        )

    def running_flags(self, process: Process) -> Flags:
        return self._as_etcd_reads({**flags_of(process.environ), **parse_argv(process.argv)})

    def drift(self, process: Process) -> list[str]:
        changed = differences(self.running_flags(process), self.flags)
        flags = [
            f"--{name}"
            for name, values in changed.items()
            # A member that has data ignores initial-cluster*, and Kubespray rewrites those without a restart.
            if not name.startswith("initial-cluster") and not any("$" in value for value in values or [])
        ]
        environ = process.environ
        others = (key for key in self.environment if not key.startswith(("ETCD_", "ETCDCTL_")))
        return flags + [key for key in others if environ.get(key) != self.environment[key]]


class Kubelet(Unit):
    def __init__(self, read: Reader, kubernetes_dir: str) -> None:
        super().__init__(KUBELET, read)
        process = self.process()
        self.flags = self.running_flags(process) if process else self._unit_flags()
        self.root_dir = last(self.flags, "root-dir", "/var/lib/kubelet")
        self.cert_dir = last(self.flags, "cert-dir", "/var/lib/kubelet/pki")
        self.kubeconfig = last(self.flags, "kubeconfig", f"{kubernetes_dir}/kubelet.conf")
        self.config: dict[str, Any] = {}
        # The note of the programs that the latest upgrade has installed. `Host` fills it in.
        self.programs: dict[str, Any] = {}
        drop_ins = last(self.flags, "config-dir")
        paths = glob.glob(f"{glob.escape(drop_ins)}/**/*.conf", recursive=True) if drop_ins else []
        main = last(self.flags, "config", kubelet.KUBEADMS_FILE)
        paths.sort(key=lambda each: each.split("/"))
        self.source, self.drop_ins = last(self.flags, "config"), paths
        for path in (main, *paths):
            try:
                data = read(path)
                if data is not None:
                    self.config = documents.merged(self.config, kubelet.load(data))
                elif path == self.source:
                    raise FormatError("it does not exist")
            except FormatError as error:
                self.problem = (
                    f"{path} cannot be read: {error}. The kubelet's settings are unknown, and so are the certificates"
                    " that they name. Repair it"
                )

    @property
    def settings(self) -> Flags:
        return kubelet.settings_of(self.config)

    @property
    def flags_at_next_start(self) -> Flags:
        """The unit's flags, which someone may have edited since. What a wrapper script would pass on is not known."""
        argv = systemd.command_line(systemd.show(KUBELET)) if systemd.installed(KUBELET) else []
        # Reading the environment files would make one of those this component's source.
        return copy.copy(self)._unit_flags() if argv and os.path.basename(argv[0]) == KUBELET else self.flags

    @property
    def effective_settings(self) -> Flags:
        """Its settings, with the flags that win over those for resources and eviction."""
        return kubelet.with_flags(self.settings, self.flags)

    def has_new_program(self, old: Any) -> bool:
        return bool(self.programs != old.programs)

    def runs_like(self, other: Any) -> bool:
        return not differences(self.settings, other.settings) and not self.has_new_program(other)

    @property
    def runtime(self) -> str:
        """The container runtime's socket."""
        return self.setting("container-runtime-endpoint", "containerRuntimeEndpoint") or _RUNTIME

    @property
    def assignments(self) -> list[str]:
        """The CPU and memory managers' state files. The kubelet does not start if they contradict its policies."""
        return [f"{self.root_dir}/{kind}_manager_state" for kind in ("cpu", "memory")]

    def setting(self, flag: str, *keys: str) -> str:
        """Return a setting from its flag, or else from `keys` in the config file and its drop-ins."""
        value: Any = self.config
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return last(self.flags, flag, "" if value is None else str(value))

    @property
    def has_joined(self) -> bool:
        """Whether the node has joined a cluster, even if its credentials have been deleted since."""
        traces = (
            "kubeconfig" in self.flags and os.path.isdir(f"{self.root_dir}/pods") and os.path.exists(self.client_ca)
        )
        return traces or os.path.lexists(self.kubeconfig) or os.path.lexists(self.client_store)

    @property
    def rotates(self) -> bool:
        return is_true(self.setting("rotate-certificates", "rotateCertificates"))

    @property
    def client_store(self) -> str:
        return f"{self.cert_dir}/kubelet-client-current.pem"

    @property
    def serving_store(self) -> str:
        return f"{self.cert_dir}/kubelet-server-current.pem"

    @property
    def asks_for_serving(self) -> bool:
        return is_true(self.setting("rotate-server-certificates", "serverTLSBootstrap"))

    @property
    def client_ca(self) -> str:
        return self.setting("client-ca-file", "authentication", "x509", "clientCAFile")

    @property
    def serving_pair(self) -> tuple[str, str]:
        cert = self.setting("tls-cert-file", "tlsCertFile")
        if self.asks_for_serving:
            return self.serving_store, self.serving_store
        if cert:
            return cert, self.setting("tls-private-key-file", "tlsPrivateKeyFile")
        return f"{self.cert_dir}/kubelet.crt", f"{self.cert_dir}/kubelet.key"

    def process(self) -> Process | None:
        return kubelet_process()

    def running_flags(self, process: Process) -> Flags:
        return parse_argv(process.argv)

    def loads(self) -> list[str]:
        """Return the kubelet's config files and credentials, apart from those that it rotates or remakes itself."""
        paths = [self.kubeconfig, *self._named_in(self.kubeconfig), self.client_ca, *self.serving_pair]
        paths += [self.source, *self.drop_ins]
        own = [self.serving_store]
        if not self.setting("tls-cert-file", "tlsCertFile"):
            own += [path for path in self.serving_pair if not os.path.exists(path)]
        if self.rotates and not self._store_is_ours():
            own.append(self.client_store)
        return sorted({os.path.realpath(path) for path in paths if path and path not in own})

    def _store_is_ours(self) -> bool:
        return os.path.realpath(self.client_store).endswith(OUR_STORE_SUFFIX)

    def _unit_flags(self) -> Flags:
        """Return the flags that systemd would start the kubelet with."""
        if not systemd.installed(KUBELET):
            return {}
        properties = systemd.show(KUBELET)
        self.read_environment(properties)
        words = systemd.command_line(properties)
        expanded = (self.environment.get(word.strip("${}"), "") if word.startswith("$") else word for word in words)
        return parse_argv([re.sub(_QUOTED, r"\2", each) for each in re.findall(_WORD, " ".join(expanded))])


def kubelet_process() -> Process | None:
    found = (each for each in processes.running([KUBELET]) if each.is_native and "--version" not in each.argv)
    return min(found, key=lambda each: each.ticks, default=None)
