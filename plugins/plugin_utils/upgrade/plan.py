"""Where a cluster stands on its way to a version, and whether it may go there. Pure functions."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Iterator, Mapping, Sequence

from ...module_utils.config.components import APISERVER, ETCD
from ...module_utils.config.releases import Release, release, release_in, tag_of, with_tag
from ...module_utils.features.upgrade.cluster import KUBE_PROXY
from ..report.words import some
from ..settings.upgrade import VERSION, Upgrade

OLDEST_TARGET = 1, 32
# How many minor releases a kubelet may be behind an API server.
_KUBELET_LAG = 3
# What a host's answer to the step observe must hold.
OBSERVED = {"node": str, "tags": {"*": str}, "kubelet": str, "installed": [str], "has_programs": bool}


@dataclass(frozen=True)
class HostVersions:
    node: str = ""
    # The image tag of each static pod, the running kubelet's version, and the versions of the installed programs.
    tags: Mapping[str, str] = field(default_factory=dict)
    kubelet: str = ""
    installed: Sequence[str] = ()
    # Whether its state folder has the new programs, and whether a turn was cut short.
    has_programs: bool = False
    is_interrupted: bool = False

    def __str__(self) -> str:
        versions = {**self.tags, **({"kubelet": self.kubelet or "not running"} if self.node else {})}
        names_with: dict[str, list[str]] = {}
        for name, version in versions.items():
            names_with.setdefault(version.lstrip("v"), []).append(name)
        return "; ".join(f"{', '.join(names)} {version}" for version, names in names_with.items())

    def control_plane_is_due(self, target: Release) -> bool:
        return any(release_in(tag) != target for name, tag in self.tags.items() if name != ETCD)

    def kubelet_is_due(self, target: Release) -> bool:
        return bool(self.node) and {self.kubelet, *self.installed} != {str(target)}

    def needs_drain(self, target: Release) -> bool:
        return (release_in(self.kubelet) or target).series != target.series


@dataclass(frozen=True)
class ClusterVersions:
    # What kubeadm-config says.
    recorded: str
    etcd_pin: str
    # By node, as the API has them. They include the nodes that the run leaves out.
    api_servers: Mapping[str, str]
    kubelets: Mapping[str, str]
    # The images of the addons that kubeadm manages, and whether a run was cut short while it replaced them.
    addons: Mapping[str, str]
    is_interrupted: bool
    # By host, the nodes that an earlier upgrade has drained and not finished with.
    leftovers: Mapping[str, str]

    def is_at(self, version: Release) -> bool:
        """Say whether kubeadm's records and addons have this version."""
        tags = self.recorded, tag_of(self.addons.get(KUBE_PROXY, ""))
        return not self.is_interrupted and all(release_in(each) == version for each in tags if each)


@dataclass(frozen=True)
class Standing:
    wanted: Upgrade
    hosts: Mapping[str, HostVersions]
    cluster: ClusterVersions

    @property
    def target(self) -> Release:
        return release(self.wanted.version)

    @property
    def api_servers(self) -> dict[str, Release]:
        """By node. A host's own word is more recent than its mirror pod."""
        own = {each.node: each.tags[APISERVER] for each in self.hosts.values() if APISERVER in each.tags}
        return {node: release(tag) for node, tag in {**self.cluster.api_servers, **own}.items()}

    @property
    def strangers(self) -> list[str]:
        """The nodes with an API server that the run leaves out."""
        return sorted(set(self.api_servers) - {each.node for each in self.hosts.values()})

    @property
    def previous(self) -> Release:
        """The version that the cluster comes from. Once the control plane has left it, only the kubelets tell."""
        control_plane = min([*self.api_servers.values(), release_in(self.cluster.recorded) or self.target])
        behind = [each for host in self.hosts.values() if (each := release_in(host.kubelet)) and each < self.target]
        return control_plane if control_plane < self.target else max(behind, default=self.target)

    @property
    def begins_minor(self) -> bool:
        """Whether no API server has the new minor release yet, so that an archive is still a way back."""
        return max(self.api_servers.values()).series < self.target.series

    @property
    def images(self) -> list[str]:
        """The images that every node needs."""
        return [with_tag(image, f"v{self.target}") for name, image in self.cluster.addons.items() if name == KUBE_PROXY]

    @property
    def cluster_is_due(self) -> bool:
        """Whether kubeadm's phases must run. Nothing shows that all of them have, so they do while a host is due."""
        hosts = self.hosts.values()
        lacks_pin = self.wanted.etcd_tag not in ("", self.cluster.etcd_pin) and any(ETCD in each.tags for each in hosts)
        has_due_host = any(self._is_due(each) and each.tags for each in hosts)
        return lacks_pin or has_due_host or not self.cluster.is_at(self.target)

    @property
    def due(self) -> list[str]:
        """The hosts that need the new programs."""
        return [
            host
            for host, each in self.hosts.items()
            if self._is_due(each) or (APISERVER in each.tags and self.cluster_is_due)
        ]

    def refusals(self) -> Iterator[str]:
        """Yield each rule of the version skew policy that the upgrade would break."""
        target, apis = self.target, self.api_servers
        kubelets = {node: release(each) for node, each in self.cluster.kubelets.items() if release_in(each)}
        oldest, newest = min(apis.values()), max([*apis.values(), *kubelets.values()])
        if self.wanted.kubesprays_version not in (None, str(target)):
            yield (
                f"Kubespray's next run would install another version again. Set kube_version to {target} in the"
                " inventory."
            )
        if target.series < OLDEST_TARGET:
            yield f"kubeadm has the phases that this needs only from 1.32. Go to {target} with `kubeadm upgrade`."
        if newest > target:
            yield f"The cluster runs {newest}, which is newer than {VERSION}. Only day2.kubeadm.rollback goes back."
        if target.minor > oldest.minor + 1:
            yield (
                f"An API server runs {oldest}, and goes one minor release at a time. First go to a"
                f" 1.{oldest.minor + 1}."
            )
        behind = [node for node, each in kubelets.items() if each.minor < target.minor - _KUBELET_LAG]
        if behind:
            yield (
                f"The kubelets of {some(behind)} would be over three minor releases behind. First upgrade them to"
                f" {oldest}."
            )

    def _is_due(self, host: HostVersions) -> bool:
        has_other_etcd = self.wanted.etcd_tag not in ("", host.tags.get(ETCD, self.wanted.etcd_tag))
        return (
            host.is_interrupted
            or has_other_etcd
            or host.control_plane_is_due(self.target)
            or host.kubelet_is_due(self.target)
        )
