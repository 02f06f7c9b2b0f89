"""Work out, with the old and the new kubeadm, what each component of this host is to get."""

from __future__ import annotations

import base64
import functools
import logging

from ...config.components import APISERVER, ETCD, KUBELET, LEASE_HOLDERS
from ...config.kubelet import KUBEADMS_FILE
from ...config.releases import Release, etcd_path, release, tag_of
from ...engine.change import DesiredConfig
from ...node import kube_programs
from ...node.kubeadm import Kubeadm, cluster_configuration, local_etcd
from ...records import Json
from . import cri_socket
from .feature import Upgrades, topic_of
from .options import Options

log = logging.getLogger(__name__)


class Desired:
    def __init__(self, options: Options, folder: str) -> None:
        """`folder` has the new programs."""
        self._options, self._folder, self.host = options, folder, options.host
        self.kubeadm = Kubeadm(self.host, f"{folder}/{kube_programs.KUBEADM}")
        self._topic = topic_of(release(options.previous or options.version), options.target)
        self._old_manifests = functools.lru_cache(None)(self._render_old)

    @functools.cached_property
    def configuration(self) -> Json:
        return cluster_configuration(self._options.access.ready_api())

    def tag(self, name: str) -> str:
        return tag_of(self.host.components[name].image)

    def etcd_tags(self) -> list[str]:
        """Return the stages of this host's etcd. It has none unless kubeadm manages it."""
        if ETCD not in self.host.components or not self.tag(ETCD) or local_etcd(self.configuration) is None:
            return []
        images = self.kubeadm.images(self.configuration, self._options.target)
        kubeadms = next(tag_of(each) for each in images if each.rpartition("/")[2].startswith(f"{ETCD}:"))
        return etcd_path(self.tag(ETCD), self._options.etcd_tag or kubeadms, bool(self._options.etcd_tag))

    def etcd(self, tag: str) -> DesiredConfig:
        old = self._old_manifests(release(self.tag(APISERVER)), self.tag(ETCD))[ETCD]
        new = self.kubeadm.manifests(self.configuration, self._options.target, tag)[ETCD]
        return DesiredConfig(Upgrades.name, ETCD, {"old": old, "new": new, "topic": f"etcd {tag}"})

    def control_plane(self) -> list[DesiredConfig]:
        new = self.kubeadm.manifests(self.configuration, self._options.target)
        names = [name for name in (APISERVER, *LEASE_HOLDERS) if name in self.host.components]
        olds = {name: self._old_manifests(release(self.tag(name)), "")[name] for name in names}
        return [
            DesiredConfig(Upgrades.name, name, {"old": olds[name], "new": new[name], "topic": self._topic})
            for name in names
        ]

    def kubelet(self, with_files: bool) -> DesiredConfig:
        """kubeadm can make the files only once the cluster's configuration has the new version."""
        kubelet = self.host.kubelet
        made = self._kubelet_files() if with_files and kubelet and kubelet.source == KUBEADMS_FILE else {}
        wanted = {
            "version": self._options.version,
            "program": f"{self._folder}/{KUBELET}",
            "holds": kube_programs.holds() if with_files else [],
            "files": {path: base64.b64encode(data).decode() for path, data in made.items()},
            "topic": self._topic,
        }
        return DesiredConfig(Upgrades.name, KUBELET, wanted)

    def _render_old(self, version: Release, etcd_tag: str) -> dict[str, Json]:
        """Without that version's kubeadm the new one stands in, and what only the old one wrote is a hand edit."""
        program = kube_programs.kubeadm_for(self.host, version) or self.kubeadm.program
        return Kubeadm(self.host, program).manifests(self.configuration, version, etcd_tag)

    def _kubelet_files(self) -> dict[str, bytes]:
        with cri_socket.kept(self._options.access):
            return self.kubeadm.kubelet_files()
