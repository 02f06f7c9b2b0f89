"""The operations kubelet and reconcile, on nodes whose kubelets have a real configuration file.

The steps are the real ones, with the proof through /configz and the record in kubelet-config. But a kubelet here has no
certificates and no pods. So its turn warns that it cannot watch its node, and no serving certificate is approved. The
measurement of a node's free memory and disk has a stand-in.
"""

import functools
import re
from dataclasses import dataclass

import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.config import kubelet
from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import APISERVER, KUBELET, SCHEDULER
from ansible_collections.day2.kubeadm.plugins.module_utils.config.eviction import Level
from ansible_collections.day2.kubeadm.plugins.module_utils.node import resources

from .flags import AT_START, FATAL
from .machines import Process, Service, shadow
from .playbook import KILLED, Playbook
from .promises import require
from .store import StoringNetwork
from .stories import Story, StoryWorld

FIELD, OLD, WANTED = "containerLogMaxFiles", 5, 7
# On a node that has something which overrules its file, a kubelet runs with OLD instead of this value.
OVERRULED = 9
BATCH = 2
STOCK = f"apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n{FIELD}: {OLD}\n"


@dataclass(frozen=True)
class Configure(Story):
    workers: int = 1
    # The first node, in the order of the turns, on which the first run's value is overruled. So it is on all after it.
    fails_from: str = ""
    # With flags for the API server, the operation is reconcile. "fatal" ones are corrected after the first run.
    flags: str = ""

    def world_in(self, folder):
        return KubeletWorld(folder, self)

    def unfold(self, world):
        if not self.fails_from and self.flags != FATAL:
            super().unfold(world)
            return
        failure = world.playbook("one", is_faulty=True).run().failure
        require(failure, "the first run has not failed")
        if not self.cut_at:
            world.require_undone()
        if self.fails_from and failure != KILLED and self.loses is None:
            require("The kubelet's change was rolled back on" in failure, f"the first run ends with {failure}")
        world.mend()
        failure = world.playbook("next").run().failure
        # A run may first have to undo the fatal flag of a turn that was cut short, and then fails.
        if failure and self.flags == FATAL:
            failure = world.playbook("again").run().failure
        require(not failure, "the next run has failed")
        world.require_reached()


@functools.lru_cache(16)
def value_in(text):
    return yaml.safe_load(text).get(FIELD)


class KubeletService(Service):
    def __init__(self, machine, source):
        self._config, self.kubeconfig = source, f"{machine.folder}/kubelet.conf"
        machine.put(source, STOCK.encode())
        machine.put(self.kubeconfig, b"")
        shadow(source, self.kubeconfig)
        super().__init__(machine, KUBELET, False, {})
        self.source = source
        self.process = Process(self)
        self.process.ready_at = 0

    def flags_on_disk(self):
        return {FIELD: [value_in(self.machine.disk[self._config])]}

    @property
    def value(self):
        """The one in the file that its process has loaded."""
        return self.process.flags[FIELD][0]


class NodesNetwork(StoringNetwork):
    def __init__(self, world):
        super().__init__(world)
        self.kubelet_config = {"data": {"kubelet": STOCK}}

    def _api(self, machine, method, path, body):
        status, answer = super()._api(machine, method, path, body)
        asked = re.fullmatch("/api/v1/nodes/(.+)/proxy/configz", path)
        if status == 200 and asked:
            return self._configz(self.world.by_name[asked[1]])
        if status == 200 and path.endswith("/configmaps/kubelet-config"):
            if method == "PUT":
                self.world.effect("PUT of kubelet-config")
                self.kubelet_config = body
                require(self.recorded != OVERRULED, "kubelet-config gets a value that has failed its proof")
            return 200, self.kubelet_config
        if status == 200 and path.startswith("/api/v1/nodes?") and "labelSelector" not in path:
            return 200, {"items": [{"metadata": {"name": each.name}} for each in self.world.nodes]}
        return status, answer

    @property
    def recorded(self):
        return value_in(self.kubelet_config["data"]["kubelet"])

    def _configz(self, node):
        service = node.services[KUBELET]
        if not service.listens:
            return 503, {"message": "connection refused"}
        is_overruled = service.value == OVERRULED and node in self.world.overruling
        if not is_overruled:
            self.world.unproved.discard(node)
        return 200, {"kubeletconfig": {FIELD: OLD if is_overruled else service.value}}


class KubeletWorld(StoryWorld):
    def __init__(self, folder, story):
        super().__init__(folder, story, story.workers)
        self.network, self.nodes = NodesNetwork(self), [*self.control_plane, *self.workers]
        # Each machine has a disk of its own, so all can have the file at one path, as under kubeadm.
        self.config_file = f"{folder}/kubelet.yaml"
        for node in self.nodes:
            node.services[KUBELET] = KubeletService(node, self.config_file)
            node.services.pop(SCHEDULER, None)
        names = [each.name for each in self.nodes]
        self.overruling = self.nodes[names.index(story.fails_from) :] if story.fails_from else []
        # The nodes that the present run has given a new value: all, and those that it has not seen to run with it.
        self.reached, self.unproved = [], set()

    def playbook(self, name, is_faulty=False):
        self.reached, self.unproved = [], set()
        value = OVERRULED if is_faulty and self.overruling else WANTED
        variables = {"day2_kubelet_config": {FIELD: value}, "day2_worker_batch": BATCH, "day2_required_flags": False}
        if self.story.flags:
            fatal = {FATAL: AT_START} if is_faulty and self.story.flags == FATAL else {}
            variables["day2_apiserver_extra_args"] = {"v": "2", **fatal}
        return Playbook(self, name, "reconcile" if self.story.flags else "kubelet", variables)

    def stand_ins(self):
        return {kubelet: {"KUBEADMS_FILE": self.config_file}, resources: {"level": lambda *_: Level(1 << 40, 1 << 40)}}

    def we_end(self, process):
        service, node = process.service, process.service.machine
        if service.name == APISERVER:
            behind = [each.name for each in self.nodes if each.up and each.services[KUBELET].value != WANTED]
            require(not behind or self.disturbed_at > 0, f"{service} is restarted before the kubelets of {behind}")
        elif service.flags_on_disk()[FIELD] not in ([OLD], process.flags[FIELD]):
            self._note_reached(node)
        super().we_end(process)

    def require_undone(self):
        """After an undisturbed run with a fault in its inventory."""
        self.require_at_rest()
        for node in self.nodes:
            value = node.services[KUBELET].value
            kept = OLD if node in self.overruling else OVERRULED if self.overruling else WANTED
            require(value == kept, f"the kubelet of {node.name} is left with {value}")
        for api in (each.services[APISERVER] for each in self.control_plane):
            require("v" not in api.process.flags, f"{api} is left with the flags of the run that failed")
        require(not self.overruling or self.overruling[0] in self.reached, "no proof has failed")

    def require_reached(self):
        self.require_at_rest()
        values = {each.name: each.services[KUBELET].value for each in self.nodes}
        require(set(values.values()) == {WANTED}, f"the kubelets end with {values}")
        require(self.network.recorded == WANTED, "kubelet-config lacks the setting")
        if self.story.flags:
            apis = [each.services[APISERVER] for each in self.control_plane]
            require(all("v" in each.process.flags for each in apis), "an API server lacks its flag")
            require("name: v" in self.network.cluster_configuration, "kubeadm-config lacks the flag")

    def _note_reached(self, node):
        """Control-plane hosts go alone, and so does the first worker. The others go in batches."""
        others = self.unproved - {node}
        if self._is_first and self.disturbed_at < 0:
            workers = [each for each in self.reached if each in self.workers]
            most = BATCH if node in self.workers and workers and workers[0] not in others else 1
            names = sorted(each.name for each in others)
            require(len(others) < most, f"the setting reaches {node.name} before it is proved on {names}")
        self.reached.append(node)
        self.unproved.add(node)
