"""The operations upgrade and rollback, with the version skew policy judged whenever a process starts.

A pod's image is its flag `tag`. kubeadm, the programs on disk and the container runtime have stand-ins. As in 1.34, a
kubelet of another version than the last one stops all static pods.
"""

import contextlib
import functools
import json
from dataclasses import dataclass
from typing import Literal

from ansible_collections.day2.kubeadm.plugins.module_utils.clients import cri
from ansible_collections.day2.kubeadm.plugins.module_utils.config import kubelet
from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import APISERVER, ETCD, KUBELET, SCHEDULER
from ansible_collections.day2.kubeadm.plugins.module_utils.config.eviction import Level
from ansible_collections.day2.kubeadm.plugins.module_utils.config.releases import Release
from ansible_collections.day2.kubeadm.plugins.module_utils.features.upgrade import (
    cluster,
    cri_socket,
    desired,
    feature,
    readiness,
    steps,
)
from ansible_collections.day2.kubeadm.plugins.module_utils.node import kube_programs, resources
from ansible_collections.day2.kubeadm.plugins.module_utils.node.files import Write

from .kubelets import KubeletService
from .machines import render
from .maintenance import NodesNetwork
from .playbook import Playbook
from .promises import require
from .stories import Story, StoryWorld

# The etcd that each kubeadm names.
KUBEADMS_ETCD = {"1.33.4": "3.5.21-0", "1.34.0": "3.6.4-0", "1.34.3": "3.6.5-0"}
PROGRAM = "/usr/bin/kubelet"


def numbers(tag):
    return Release(*map(int, tag.lstrip("v").partition("-")[0].split(".")))


@dataclass(frozen=True)
class Upgrade(Story):
    old: str = "1.33.4"
    new: str = "1.34.3"
    workers: int = 2
    pods_start_in: int = 3
    # The host on which the new kubelet does not start in the first run.
    kubelet_fails_on: str = ""
    goes_back: bool = False
    # With `goes_back`: the upgrade is the run that is cut short, and it may be finished before the rollback.
    after_cut: Literal["", "at once", "once finished"] = ""

    def world_in(self, folder):
        return UpgradeWorld(folder, self)

    def unfold(self, world):
        if self.after_cut:
            self._go_back_after_cut(world)
            return
        if self.goes_back:
            with world.undisturbed():
                failure = Playbook(world, "up", "upgrade", world.variables).run().failure
            require(not failure, f"the upgrade has failed: {failure}")
        if not self.kubelet_fails_on:
            super().unfold(world)
            return
        failure = world.playbook("one").run().failure
        require(failure, "the first run has not failed")
        if not self.cut_at:
            world.require_at_rest()
            own = world.by_name[self.kubelet_fails_on].services[KUBELET].process.flags["tag"]
            require(own == [self.old] and f"kubelet {self.old}" in failure, f"the failed kubelet is left with {own}")
        world.mend()
        failure = world.playbook("next").run().failure
        require(not failure, f"the next run has failed: {failure}")
        world.require_reached()

    def _go_back_after_cut(self, world):
        Playbook(world, "up", "upgrade", world.variables).run()
        world.mend()
        for name in ("upgrade", "rollback") if self.after_cut == "once finished" else ("rollback",):
            failure = Playbook(world, name, name, world.variables).run().failure
            require(not failure, f"the {name} has failed: {failure}")
        world.require_reached()


class VersionedKubelet(KubeletService):
    def flags_on_disk(self):
        return {**super().flags_on_disk(), "tag": [self.machine.disk[PROGRAM].decode()]}

    def start(self):
        world = self.world
        self.broken = world.is_faulty(self.machine) and self.flags_on_disk()["tag"] == [world.story.new]
        super().start()


class VersionedNetwork(NodesNetwork):
    def _api(self, machine, method, path, body):
        status, answer = super()._api(machine, method, path, body)
        for pod in answer.get("items", []) if "tier%3Dcontrol-plane" in path else ():
            service = self.world.by_name[pod["spec"]["nodeName"]].services[
                APISERVER if APISERVER in path else SCHEDULER
            ]
            pod["spec"]["containers"][0]["image"] = f"lab/{service.name}:{service.process.flags['tag'][0]}"
        return status, answer

    def _node(self, name, written):
        status, node = super()._node(name, written)
        tag = self.world.by_name[name].services[KUBELET].process.flags["tag"][0]
        node["status"]["nodeInfo"]["kubeletVersion"] = f"v{tag}"
        return status, node


class UpgradeNetwork(VersionedNetwork):
    def __init__(self, world):
        super().__init__(world)
        self.configuration = {"apiVersion": "v1beta4", "kubernetesVersion": f"v{world.story.old}"}

    def record(self, **settings):
        self.configuration.update(settings)

    def _api(self, machine, method, path, body):
        status, answer = super()._api(machine, method, path, body)
        if status == 200 and path.endswith("/configmaps/kubeadm-config"):
            return 200, {"data": {"ClusterConfiguration": json.dumps(self.configuration)}}
        return status, answer


class FakeKubeadm:
    def __init__(self, host, program):
        self.world, self.program = host.machine.world, program

    def manifests(self, configuration, version, etcd_tag=""):
        tags = {ETCD: etcd_tag} if etcd_tag else dict.fromkeys((APISERVER, SCHEDULER), f"v{version}")
        return {name: {"spec": {"containers": [{"image": f"lab/{name}:{tag}"}]}} for name, tag in tags.items()}

    def images(self, configuration, version):
        return [f"lab/etcd:{KUBEADMS_ETCD[str(version)]}"]

    def require_preflight(self, version, ignored):
        pass

    def apply_phase(self, version, *phase):
        self.world.effect(f"kubeadm: {phase[0]}")
        behind = [each for each in self.world.versions_of(APISERVER) if each < version]
        require(not behind, "kubeadm's phases run before every API server is upgraded")
        if phase[0] == "upload-config":
            self.world.network.record(kubernetesVersion=f"v{version}")


class UpgradeWorld(StoryWorld):
    def __init__(self, folder, story):
        super().__init__(folder, story, story.workers)
        self.nodes, self.config_file = [*self.control_plane, *self.workers], f"{folder}/kubelet.yaml"
        self.kubelet_tags, self.etcd_tags = {}, {}
        for node in self.nodes:
            node.put(PROGRAM, story.old.encode())
            node.services[KUBELET], self.kubelet_tags[node] = VersionedKubelet(node, self.config_file), story.old
        for service in self.services:
            if service.is_pod:
                service.begin_with({"tag": KUBEADMS_ETCD[story.old] if service.name == ETCD else f"v{story.old}"})
        self.network, self.reported = UpgradeNetwork(self), {}
        self.variables = {"day2_kubernetes_version": story.new, "day2_skip_backup": True, "day2_persist_config": False}

    def playbook(self, name):
        return Playbook(self, name, "rollback" if self.story.goes_back else "upgrade", self.variables)

    def is_faulty(self, machine):
        return self._is_first and machine.name == self.story.kubelet_fails_on

    def versions_of(self, name):
        return [numbers(each.process.flags["tag"][0]) for each in self.services if each.name == name]

    def stand_ins(self):
        return stand_ins(self)

    def has_started(self, process):
        service, tag = process.service, process.flags["tag"][0]
        machine, apis = service.machine, self.versions_of(APISERVER)
        require(max(apis).minor - min(apis).minor <= 1, "API servers are two minor releases apart")
        if service.name == KUBELET and tag != self.kubelet_tags[machine]:
            self._has_new_kubelet(machine, tag)
        elif service.name == ETCD:
            seen = self.etcd_tags.setdefault(machine, [KUBEADMS_ETCD[self.story.old]])
            is_to_36 = numbers(tag).minor > numbers(seen[-1]).minor
            require(not is_to_36 or min(self.versions_of(ETCD)) >= (3, 5, 32), "etcd 3.6 meets a member before 3.5.32")
            require(numbers(tag) >= numbers(seen[-1]) or self.story.cut_at, f"{service} goes back to {tag}")
            seen.append(tag)
        elif service.name == APISERVER:
            require(max(self.versions_of(KUBELET)) <= numbers(tag), f"{service} goes back before the kubelets")

    def _has_new_kubelet(self, machine, tag):
        is_minor = numbers(tag).minor != numbers(self.kubelet_tags[machine]).minor
        self.kubelet_tags[machine] = tag
        require(
            numbers(tag) <= min(self.versions_of(APISERVER)), f"{machine.name}'s kubelet is newer than an API server"
        )
        is_drained = self.network.is_cordoned(machine) and not self.network.pods_on(machine)
        require(is_drained or not is_minor, f"{machine.name} gets a new minor release of the kubelet with no drain")
        serving = [str(each) for each in machine.services.values() if each.name in (ETCD, APISERVER) and each.listens]
        require(not serving, f"a new kubelet stops {serving} outside a turn")

    def require_reached(self):
        self.require_at_rest()
        wanted = numbers(self.story.old if self.story.goes_back else self.story.new)
        for name in (APISERVER, SCHEDULER, KUBELET):
            require(set(self.versions_of(name)) == {wanted}, f"{name} ends with {self.versions_of(name)}")
        etcds = set(self.versions_of(ETCD))
        require(etcds == {numbers(KUBEADMS_ETCD[self.story.new])}, f"etcd ends with {etcds}")
        recorded = self.network.configuration
        require(recorded == {"apiVersion": "v1beta4", "kubernetesVersion": f"v{wanted}"}, f"{recorded} is recorded")
        marked = [
            name
            for name, node in self.network.nodes.items()
            if node["spec"].get("unschedulable") or node["metadata"].get("annotations")
        ]
        require(not marked, f"{marked} are left cordoned or annotated")


def stand_ins(world):
    def nothing(*_):
        return []

    return {
        kubelet: {"KUBEADMS_FILE": world.config_file},
        resources: {"level": lambda *_: Level(1 << 40, 1 << 40)},
        cri: {"has_image": lambda *_: True},
        desired: {"Kubeadm": FakeKubeadm},
        cluster: {"Kubeadm": FakeKubeadm},
        cri_socket: {"kept": contextlib.nullcontext},
        feature: {"_pod": _retagged},
        steps: {"_hand_edits": nothing},
        readiness: dict.fromkeys(("removed_apis", "v2_data_problems", "system_problems"), nothing),
        kube_programs: {
            **dict.fromkeys(("provide", "keep_present", "holds"), nothing),
            "has_all": lambda _: True,
            "kubeadm_for": lambda *_: "kubeadm",
            "installed_versions": lambda: {KUBELET: numbers(world.call.machine.disk[PROGRAM].decode())},
            "running_version": _running_version,
            "install": functools.partial(_install, world),
        },
    }


def _install(world, host, version, held):
    world.effect(f"install the programs of {version}")
    host.machine.put(PROGRAM, version.encode())


def _retagged(host, component, wanted):
    image = wanted["new"]["spec"]["containers"][0]["image"]
    if image == component.image:
        return [], []
    flags = {**component.flags, "tag": [image.partition(":")[2]]}
    return [Write(component.source, render(flags))], [{"name": "pod image", "before": component.image, "after": image}]


def _running_version(host, name):
    process = host.components[name].process()
    return numbers(process.flags["tag"][0]) if process else None
