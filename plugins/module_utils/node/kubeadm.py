"""Have kubeadm say what a version's manifests, addons and kubelet files are. It writes only into scratch folders."""

from __future__ import annotations

import contextlib
import logging
import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from typing import Iterator, NamedTuple, Sequence

from .. import progress
from ..clients.kube import KUBEADM_CONFIG, Api
from ..config import documents
from ..config.args import last
from ..config.components import APISERVER, ETCD
from ..config.kubelet import KUBEADMS_FILE
from ..config.listeners import secure_endpoint
from ..errors import Day2Error
from ..records import Json
from . import files, processes
from .host import Host

log = logging.getLogger(__name__)

KUBELET_DIR = os.path.dirname(KUBEADMS_FILE)
_KUBELET_FILES = ("config.yaml", "kubeadm-flags.env", "instance-config.yaml")
# In a mount namespace of its own, kubeadm finds the scratch folder $0 in place of the two folders that it writes to.
_IN_SCRATCH = (
    f'mount --bind {KUBELET_DIR}/pki "$0/pki" && mount --bind "$0/tmp" "$1" && mount --rbind "$0" {KUBELET_DIR}'
    ' && shift && exec "$@"'
)


def cluster_configuration(api: Api) -> Json:
    text = (api.get(KUBEADM_CONFIG) or {}).get("data", {}).get("ClusterConfiguration")
    if not text:
        raise Day2Error("the ConfigMap kube-system/kubeadm-config has no ClusterConfiguration. Put that back")
    return documents.load(text, "a ClusterConfiguration")


def local_etcd(configuration: Json) -> Json | None:
    """Return the settings of an etcd that kubeadm manages, or None for an external one."""
    etcd = configuration.get("etcd") or {}
    return None if etcd.get("external") else etcd.get("local") or {}


def run(program: str, words: Sequence[str], prefix: Sequence[str] = (), timeout: float = 300) -> str:
    """Return what kubeadm prints as its result. `prefix` has variables for it, or a command to run it with."""
    what = f"kubeadm {' '.join(word for word in words if not word.startswith('-'))}"
    progress.waiting_for(what)
    status, printed, errors = processes.outputs(["env", *prefix, program, *words], timeout)
    if status:
        noise = ("To see the stack trace", "[preflight] If you know", "\t[WARNING", "W0", "W1", "I0", "I1", '{"level"')
        lines = [line.strip() for line in errors.splitlines() if line.strip() and not line.startswith(noise)]
        raise Day2Error(f"`{what}` has failed: {' '.join(lines[-8:]).rstrip('. ')}")
    return printed


def manifests_in(printed: str) -> list[Json]:
    """Where there are patches, kubeadm prints its progress among the manifests, and no newline after their `---`."""
    return documents.load_all(re.sub(r"(?m)^---", "---\n", re.sub(r"(?m)^\[.*\n", "", printed)))


class NodeIdentity(NamedTuple):
    """What kubeadm must know of a node to write its manifests."""

    name: str
    address: str
    port: int
    runtime: str

    @classmethod
    def of(cls, host: Host) -> NodeIdentity:
        flags, runtime = host.components[APISERVER].flags, host.kubelet.runtime if host.kubelet else ""
        return cls(host.node_name, last(flags, "advertise-address"), secure_endpoint(APISERVER, flags).port, runtime)

    @property
    def local_endpoint(self) -> Json:
        return {"advertiseAddress": self.address, "bindPort": self.port}

    @property
    def registration(self) -> Json:
        return {"name": self.name, "criSocket": self.runtime}


@dataclass(frozen=True)
class Kubeadm:
    """One version's kubeadm, on one host."""

    host: Host
    program: str
    # The node to write manifests for, if that is not the one that this host runs.
    node: NodeIdentity | None = None

    def manifests(self, configuration: Json, version: object, etcd_tag: str = "") -> dict[str, Json]:
        """Return the control plane's pods for that version. With `etcd_tag`, return etcd's instead."""
        phase = ["etcd", "local"] if etcd_tag else ["control-plane", "all"]
        if etcd_tag:
            configuration = documents.merged(configuration, {ETCD: {"local": {"imageTag": etcd_tag}}})
        with self._configured(configuration, version) as folder:
            words = ["init", "phase", *phase, "--dry-run", f"--config={folder}/config"]
            self.run(words, [f"KUBEADM_INIT_DRYRUN_DIR={folder}/out"])
            paths = (f"{folder}/out/{name}" for name in os.listdir(f"{folder}/out") if name.endswith(".yaml"))
            pods = [documents.load(files.read(path) or b"", "a pod manifest") for path in paths]
        return {pod["metadata"]["name"]: pod for pod in pods}

    def images(self, configuration: Json, version: object) -> list[str]:
        with self._configured(configuration, version) as folder:
            return self.run(["config", "images", "list", f"--config={folder}/config"]).split()

    def addon(self, configuration: Json, version: object, name: str) -> Json:
        """Return the pod template of the addon kube-proxy or coredns."""
        with self._configured(configuration, version) as folder:
            words = ["init", "phase", "addon", name, "--print-manifest", f"--config={folder}/config", self.kubeconfig]
            printed = manifests_in(self.run(words))
        return dict(next(each for each in printed if each["kind"] in ("DaemonSet", "Deployment"))["spec"]["template"])

    def require_preflight(self, version: object, ignored: Sequence[str]) -> None:
        """As a dry run, it neither pulls images nor starts a Job."""
        words = ["upgrade", "apply", "phase", "preflight", f"v{version}", "--dry-run", "--yes", self.kubeconfig]
        with tempfile.TemporaryDirectory(prefix="day2-kubeadm-") as folder:
            more = [f"--ignore-preflight-errors={each}" for each in ignored]
            self.run([*words, *more], [f"KUBEADM_UPGRADE_DRYRUN_DIR={folder}/out"])

    def apply_phase(self, version: object, *phase: str) -> None:
        """Run a phase for real. These change only the cluster's objects."""
        log.debug("running kubeadm's phase %s", " ".join(phase), extra=progress.CHANGE)
        self.run(["upgrade", "apply", "phase", *phase, f"v{version}", self.kubeconfig])

    def kubelet_files(self) -> dict[str, bytes]:
        """Return the kubelet's files as `kubeadm upgrade node` would leave them, by their paths."""
        backups = f"{self.host.dir}/tmp"
        os.makedirs(backups, 0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.host.state.folder, prefix=".kubeadm-") as folder:
            for name in ("pki", "tmp"):
                os.mkdir(f"{folder}/{name}")
            for name in _KUBELET_FILES:
                if os.path.isfile(f"{KUBELET_DIR}/{name}"):
                    shutil.copy(f"{KUBELET_DIR}/{name}", folder)
            inside = ["unshare", "--mount", "sh", "-c", _IN_SCRATCH, folder, backups]
            patches = [f"--patches={self._patches}"] if self._patches else []
            self.run(["upgrade", "node", "phase", "kubelet-config", *patches], inside)
            self.run(["upgrade", "node", "phase", "post-upgrade"], inside)
            found = {f"{KUBELET_DIR}/{name}": files.read(f"{folder}/{name}") for name in _KUBELET_FILES}
        return {path: data for path, data in found.items() if data is not None}

    def run(self, words: Sequence[str], prefix: Sequence[str] = ()) -> str:
        """Whatever a later kubeadm asks of systemctl, nothing restarts outside a turn."""
        return run(self.program, words, ["SYSTEMD_OFFLINE=1", *prefix])

    @property
    def kubeconfig(self) -> str:
        return f"--kubeconfig={self.host.dir}/admin.conf"

    @property
    def _patches(self) -> str:
        return f"{self.host.dir}/patches" if os.path.isdir(f"{self.host.dir}/patches") else ""

    @contextlib.contextmanager
    def _configured(self, configuration: Json, version: object) -> Iterator[str]:
        """Yield a scratch folder whose file `config` is the cluster's configuration, for this node and that version."""
        identity = self.node or NodeIdentity.of(self.host)
        node = {
            "apiVersion": configuration["apiVersion"],
            "kind": "InitConfiguration",
            "localAPIEndpoint": identity.local_endpoint,
            "nodeRegistration": identity.registration,
            **({"patches": {"directory": self._patches}} if self._patches else {}),
        }
        with tempfile.TemporaryDirectory(prefix="day2-kubeadm-") as folder:
            text = "---\n".join(map(documents.dump, (node, {**configuration, "kubernetesVersion": f"v{version}"})))
            with open(f"{folder}/config", "w", encoding="utf-8") as file:
                file.write(text)
            yield folder
