"""The operations join, remove and endpoint, with etcd's quorum judged at every change of its members.

The steps are the real ones. kubeadm, the programs, the certificates and the deletion of files have stand-ins.
"""

import json
from dataclasses import dataclass

import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils import clock
from ansible_collections.day2.kubeadm.plugins.module_utils.clients import http
from ansible_collections.day2.kubeadm.plugins.module_utils.config import kubelet
from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import APISERVER, ETCD, KUBELET
from ansible_collections.day2.kubeadm.plugins.module_utils.config.eviction import Level
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.endpoint import steps as endpoint
from ansible_collections.day2.kubeadm.plugins.module_utils.features.hosts import (
    bundle,
    join,
    kubeadm_join,
    observe,
    wipe,
)
from ansible_collections.day2.kubeadm.plugins.module_utils.node import kube_programs, resources

from .kubelets import KubeletService
from .maintenance import NodesNetwork
from .playbook import Playbook
from .promises import require
from .store import StoringNetwork
from .stories import Story, StoryWorld

VOTER, LEARNER = "voter", "learner"
VERSION, OLD, NEW = "v1.34.0", "https://10.9.9.1:6443", "https://10.9.9.2:6443"


def kubeconfig(server):
    return json.dumps({"clusters": [{"name": "", "cluster": {"server": server}}]})


@dataclass(frozen=True)
class Hosts(Story):
    operation: str = "join"
    # The hosts that are destroyed first. Before a join they are reinstalled.
    dead: tuple = ()
    # The hosts that have never joined, and those that remove is given.
    blank: tuple = ()
    removed: tuple = ()
    # The host on which the first run's kubeadm fails, after it has promoted its member.
    fails_on: str = ""
    workers: int = 2
    pods_start_in: int = 3

    def world_in(self, folder):
        return HostsWorld(folder, self)

    def unfold(self, world):
        if not self.fails_on:
            super().unfold(world)
            return
        failure = world.playbook("one").run().failure
        require(failure, "the first run has not failed")
        failed, network = world.by_name[self.fails_on], world.network
        is_gone = failed not in network.roles and failed.name not in network.nodes and not network.tokens
        require(self.cut_at or is_gone, "a failed join leaves a member, a Node or a token")
        world.mend()
        failure = world.playbook("next").run().failure
        require(not failure, f"the next run has failed: {failure}")
        world.require_reached()


class HostsNetwork(NodesNetwork, StoringNetwork):
    def __init__(self, world):
        super().__init__(world)
        self.roles, self.tokens = dict.fromkeys(world.members, VOTER), set()
        self.cluster_info = {"data": {"kubeconfig": kubeconfig(OLD)}}
        self.kubeadm_config["metadata"] = {}
        self.record(kubernetesVersion=VERSION, controlPlaneEndpoint=OLD.removeprefix("https://"))

    def record(self, **settings):
        text = yaml.safe_dump({**yaml.safe_load(self.cluster_configuration), **settings})
        self.kubeadm_config["data"]["ClusterConfiguration"] = text

    @property
    def voters(self):
        return [each for each, role in self.roles.items() if role == VOTER]

    def votes(self, member):
        return super().votes(member) and member in self.voters

    def has_quorum(self, member):
        return member in self.roles and member.services[ETCD].listens and self.keeps_quorum()

    def keeps_quorum(self, without=None):
        left = [each for each in self.voters if self.votes(each) and each is not without]
        return 2 * len(left) > len(self.voters)

    def change(self, member, role):
        self.world.effect(f"etcd: {member.name} is {role or 'removed'}")
        require(role != LEARNER or LEARNER not in self.roles.values(), "etcd gets a second learner")
        require((self.lock and self.lock[2] is self.world.call) or self.world.disturbed_at > 0, "the lock is not held")
        self.roles = {**self.roles, member: role} if role else {k: v for k, v in self.roles.items() if k is not member}
        require(
            self.keeps_quorum() or self.world.disturbed_at > 0, f"etcd loses its quorum when {member.name} is {role}"
        )

    def _etcd(self, member, path, body):
        status, answer = super()._etcd(member, path, body)
        if path == "cluster/member/list":
            roles = {each.name: role for each, role in self.roles.items()}
            listed = (each for each in answer["members"] if each["ID"] in roles)
            return 200, {"members": [{**each, "isLearner": roles[each["ID"]] == LEARNER} for each in listed]}
        if status == 200 and path.startswith("cluster/member/"):
            self.asked_to(path.rpartition("/")[2], body)
        return status, answer

    def asked_to(self, verb, body):
        require(verb == "remove", f"etcd is asked to {verb} a member")
        leaving = self.world.by_name[body["ID"]]
        require(not leaving.services[APISERVER].listens, f"{leaving.name}'s API server serves without its member")
        self.change(leaving, None)
        leaving.services[ETCD].process.exit()

    def _api(self, machine, method, path, body):
        route, name = path.partition("?")[0], path.partition("?")[0].rpartition("/")[2]
        if not self.serves(machine):
            return super()._api(machine, method, path, body)
        if "day2.kubeadm/join" in path or "bootstrap-token-" in route + str(body):
            return self._token(method, body["metadata"]["name"] if body else name)
        if name == "cluster-info":
            if body:
                self.world.effect("PUT of cluster-info")
                self.cluster_info = body
            return 200, self.cluster_info
        if route.startswith("/api/v1/nodes/"):
            return self._named_node(machine, method, path, body)
        if "/kube-node-lease/" in route:
            is_renewed = self.world.by_name[name].services[KUBELET].listens
            return 200, {"spec": {"renewTime": str(1 + self.world.time.now // 10 * is_renewed)}}
        status, answer = super()._api(machine, method, path, body)
        if "items" in answer and ("/nodes" in route or "tier%3D" in path):
            names = (each.get("metadata", {}).get("name") or each["spec"]["nodeName"] for each in answer["items"])
            answer["items"] = [each for each, node in zip(answer["items"], names, strict=True) if node in self.nodes]
        return status, answer

    def _named_node(self, machine, method, path, body):
        name = path.partition("?")[0].split("/")[4]
        node = self.world.by_name[name]
        if name not in self.nodes:
            return 404, {}
        if "/proxy/" in path:
            return (200, {}) if node.services[KUBELET].listens else (503, {})
        if method != "DELETE":
            return super()._api(machine, method, path, body)
        self.world.effect(f"DELETE of the node {name}")
        require(not node.services[KUBELET].listens, f"the node {name} is deleted while its kubelet runs")
        require(not self.pods_on(node) or not node.up or self.world.is_blank(node), f"{name} goes with pods on it")
        del self.nodes[name]
        return 200, {}

    def _node(self, name, written):
        status, node = super()._node(name, written)
        machine = self.world.by_name[name]
        node["status"]["addresses"] = [{"type": "InternalIP", "address": machine.address}]
        if machine in self.world.control_plane:
            node["metadata"]["labels"] = {"node-role.kubernetes.io/control-plane": ""}
        return status, node

    def is_cordoned(self, machine):
        return machine.name not in self.nodes or super().is_cordoned(machine)

    def _token(self, method, name):
        if method != "GET":
            self.world.effect(f"{method} of a token")
            (self.tokens.add if method == "POST" else self.tokens.discard)(name)
        return 200, {"items": [{"metadata": {"name": each}} for each in self.tokens]}


class HostsWorld(StoryWorld):
    network_class = HostsNetwork

    def __init__(self, folder, story):
        super().__init__(folder, story, story.workers)
        self.nodes, self.config_file = [*self.control_plane, *self.workers], f"{folder}/kubelet.yaml"
        self.reported, self.destroyed = {}, []
        for node in self.nodes:
            node.services[KUBELET] = self.kubelet_for(node)
            node.put(node.services[KUBELET].kubeconfig, kubeconfig(OLD).encode())
        for machine in self.control_plane:
            machine.services[APISERVER].begin_with({"tag": VERSION})
        self.network = self.network_class(self)
        for machine in map(self.by_name.get, story.dead):
            self.destroy(machine)
        for machine in map(self.by_name.get, story.blank):
            self.destroy(machine)
            self.network.roles.pop(machine, None)
            del self.network.nodes[machine.name]
        for machine in list(self.destroyed) if story.operation == "join" else ():
            self.reinstall(machine)

    def kubelet_for(self, node):
        return KubeletService(node, self.config_file)

    def destroy(self, machine):
        self.had_silence = True
        machine.lose()
        self.destroyed.append(machine)

    def reinstall(self, machine):
        self.destroyed.remove(machine)
        self._erase(machine, f"{machine.folder}/state/")
        machine.boot()

    def mend(self):
        self.machines = [each for each in self.machines if each not in self.destroyed]
        super().mend()
        self.machines = list(self.by_name.values())

    def is_blank(self, machine):
        return not machine.services[KUBELET].is_installed

    def playbook(self, name):
        variables = {"day2_remove_hosts": list(self.story.removed), "day2_control_plane_endpoint": NEW}
        return Playbook(self, name, self.story.operation, variables)

    def stand_ins(self):
        def nothing(*_):
            return []

        return {
            kubelet: {"KUBEADMS_FILE": self.config_file},
            resources: {"level": lambda *_: Level(1 << 40, 1 << 40)},
            http: {"addresses_of": lambda name: {name}},
            observe: {"_data": nothing, "_authorities": self._authorities},
            bundle: {"locations": nothing},
            kube_programs: {"provide": nothing},
            join: {"_endpoint_error": nothing, "_require_runtime": nothing},
            kubeadm_join: {"install_programs": nothing, "run": self._kubeadm},
            wipe: {"paths_of": nothing, "_end_containers": nothing, "_delete": self._delete},
            endpoint: {
                "_error": self._endpoint_error,
                "_kubeconfigs": self._kubeconfigs,
                **dict.fromkeys(("_other_users", "_servers_without_name"), nothing),
            },
        }

    def we_end(self, process):
        machine = process.service.machine
        if process.service.name == ETCD and self.disturbed_at < 0:
            require(self.network.keeps_quorum(without=machine), f"ending {process.service} costs the quorum")
        process.doomed = True

    def require_reached(self):
        story, network = self.story, self.network
        staying = [each for each in self.nodes if each.name not in story.removed]
        require(sorted(network.nodes) == sorted(each.name for each in staying), f"the nodes are {list(network.nodes)}")
        members = {each: VOTER for each in staying if each in self.members}
        require(network.roles == members, f"the members are {[each.name for each in network.roles]}")
        require(not network.tokens, "a token is left")
        for machine in (each for each in self.nodes if each.up):
            require(self.is_blank(machine) == (machine not in staying), f"{machine.name} ends blank, or is not wiped")
            left = [path for path in machine.disk if path.endswith(("membership.json", "marker.json", "hold.conf"))]
            require(not left, f"{machine.name} is left with {left}")
            for service in machine.services.values() if machine in staying else ():
                require(service.listens and service.is_current, f"{service} does not run what is on disk")
        if story.operation == "endpoint":
            texts = [each.disk[each.services[KUBELET].kubeconfig].decode() for each in self.nodes]
            texts += [network.cluster_info["data"]["kubeconfig"], f"https://{network.cluster_configuration}"]
            require(all("10.9.9.2" in each and "10.9.9.1" not in each for each in texts), "the old endpoint is left")

    def _authorities(self, host):
        is_trusted = host.machine in self.control_plane and host.components
        return {"cas": ["pin"] * bool(host.components), "ca_keys": {"pin": "ca"} if is_trusted else {}}

    def _kubeadm(self, options, given, members):
        machine, network = self.call.machine, self.network
        require(f"bootstrap-token-{given.token.partition('.')[0]}" in network.tokens, "the token is not valid")
        require(machine in self.control_plane or not (given.shared_files or given.etcd_urls), "a worker gets keys")
        require(machine.name not in network.nodes and machine not in network.roles, "its namesake is still there")
        self.effect("kubeadm: start the kubelet")
        self.write_manifests(machine, given)
        network.nodes[machine.name] = {"metadata": {"name": machine.name}, "spec": {}}
        self._install(machine, [name for name in machine.services if name != ETCD])
        if ETCD in machine.services:
            network.change(machine, LEARNER)
            self.effect("kubeadm: write etcd's manifest")
            self._install(machine, [ETCD])
            if not clock.until(lambda: machine.services[ETCD].listens and network.keeps_quorum(), 40):
                raise Day2Error("the learner is not promoted")
            network.change(machine, VOTER)
        if self._is_first and machine.name == self.story.fails_on:
            raise Day2Error("kubeadm has failed")

    def write_manifests(self, machine, given):
        """For a world in which hosts differ."""

    def _install(self, machine, names):
        for name in names:
            machine.services[name].is_installed = True
        machine.stopped.discard(KUBELET)
        machine.restart_kubelet()

    def _delete(self, paths):
        machine, paths = self.call.machine, list(paths)
        self.effect("delete files")
        require(machine not in self.network.roles, f"{machine.name} is wiped while it is a member")
        self._erase(machine, *paths)
        return []

    def _erase(self, machine, *prefixes):
        for service in machine.services.values():
            service.is_installed = False
            service.process.exit()
        machine.disk = {path: data for path, data in machine.disk.items() if not path.startswith(prefixes)}

    def _kubeconfigs(self, options):
        return {options.host.machine.services[KUBELET].kubeconfig: "kubelet.conf"}

    def _endpoint_error(self, options, check_name):
        """The certificate with the new name is the pair 1."""
        apis = (each for each in self.services if each.name == APISERVER and each.listens)
        lacking = [each for each in apis if each.process.loaded != [b"1", b"1"]]
        require(not (check_name and lacking), "a kubeconfig moves before every API server has the name")
