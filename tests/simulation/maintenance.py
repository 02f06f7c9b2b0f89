"""The operation maintain, on nodes that run a workload with a budget.

The API keeps the nodes, pods and the budget, and shares no code with the product. The operating system has stand-ins:
it always would come back, unless the story says that it hangs.
"""

import base64
import copy
import itertools
import re
from dataclasses import dataclass
from pathlib import Path

from ansible_collections.day2.kubeadm.plugins.module_utils.checks import trial
from ansible_collections.day2.kubeadm.plugins.module_utils.config import kubelet
from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import APISERVER, ETCD, KUBELET
from ansible_collections.day2.kubeadm.plugins.module_utils.features.maintenance import system
from ansible_collections.day2.kubeadm.plugins.module_utils.node import processes

from .kubelets import KubeletService
from .network import AWAY, Network
from .playbook import Playbook
from .promises import require
from .stories import Story, StoryWorld

REPLICAS, DEMANDED = 4, 2
BOOT_TAKES = 25
_LABELS = {"app": "web"}


@dataclass(frozen=True)
class Maintain(Story):
    workers: int = 2
    pods_start_in: int = 3
    # The host whose task fails in the first run, and the one that does not come back from its reboot until mended.
    task_fails_on: str = ""
    hangs: str = ""

    def world_in(self, folder):
        return MaintenanceWorld(folder, self)

    def unfold(self, world):
        failure = world.playbook("one").run().failure
        faulty = self.task_fails_on or self.hangs
        require(self.cut_at or bool(failure) == bool(faulty), f"the first run ends with {failure}")
        require(failure or world.network.available == REPLICAS, "the run has ended before the workload is available")
        if faulty and not self.cut_at:
            world.require_stopped_at(world.by_name[faulty])
        world.mend()
        if self.cut_at or faulty:
            failure = world.playbook("next").run().failure
            require(not failure, f"the next run has failed: {failure}")
        world.require_reached()
        before = len(world.trace)
        require(not Playbook(world, "idle", "maintain").run().failure, "a run with nothing due has failed")
        require(not world.trace[before:-1], f"a run with nothing due has acted: {world.trace[before:-1]}")


class NodesNetwork(Network):
    def __init__(self, world):
        super().__init__(world)
        self.nodes = {each.name: {"metadata": {"name": each.name}, "spec": {}} for each in world.nodes}
        self._numbers = itertools.count()
        # By name, each pod's node, and the time from which it is ready.
        self.workload = {}
        for _ in range(REPLICAS):
            self._schedule(ready_at=0)

    def is_cordoned(self, machine):
        return bool(self.nodes[machine.name]["spec"].get("unschedulable"))

    def pods_on(self, machine):
        return [name for name, (node, _) in self.workload.items() if node is machine]

    @property
    def available(self):
        return sum(node.up and ready_at <= self.world.time.now for node, ready_at in self.workload.values())

    def _schedule(self, ready_at=None):
        fitting = [each for each in self.world.workers if each.up and not self.is_cordoned(each)]
        if not fitting:
            self.world.time.after(1, self._schedule)
            return
        node = min(fitting, key=lambda each: len(self.pods_on(each)))
        ready_at = self.world.time.now + self.world.story.pods_start_in if ready_at is None else ready_at
        self.workload[f"web-{next(self._numbers)}"] = node, ready_at

    def _store(self, path, body):
        if path in ("kv/put", "kv/deleterange"):
            self.world.effect(f"etcd: {path} of {base64.b64decode(body['key']).decode()}")
            require(body["key"] == AWAY and self.lock[2] is self.world.call, "the mark is changed without the lock")
            self.away = body.get("value")
            return {}
        return super()._store(path, body)

    def _api(self, machine, method, path, body):
        route = path.partition("?")[0]
        if not self.serves(machine) or "labelSelector" in path:
            return super()._api(machine, method, path, body)
        named = re.fullmatch("/api/v1/(nodes|namespaces/default/pods)/([^/]+)(/eviction)?", route)
        if named:
            return self._node(named[2], body) if named[1] == "nodes" else self._web_pod(named[2], bool(named[3]))
        if route == "/api/v1/nodes":
            return 200, {"items": [self._node(name, None)[1] for name in self.nodes]}
        if route == "/api/v1/pods":
            node = self.world.by_name[re.search("nodeName%3D([^&]+)", path)[1]]
            return 200, {"items": [self._web_pod(name, False)[1] for name in self.pods_on(node)]}
        if route.endswith("/replicasets/web"):
            status = {"availableReplicas": self.available}
            return 200, {**_named("ReplicaSet"), "spec": {"replicas": REPLICAS}, "status": status}
        if "poddisruptionbudgets" in route:
            status = {"expectedPods": REPLICAS, "currentHealthy": self.available, "desiredHealthy": DEMANDED}
            status["disruptionsAllowed"] = max(0, self.available - DEMANDED)
            budget = {**_named("PodDisruptionBudget"), "spec": {"selector": {"matchLabels": _LABELS}}, "status": status}
            return 200, budget if route.endswith("/web") else {"items": [budget]}
        return super()._api(machine, method, path, body)

    def _node(self, name, written):
        machine = self.world.by_name[name]
        if written:
            was, will_be = self.is_cordoned(machine), bool(written["spec"].get("unschedulable"))
            self.world.effect(f"PUT of the node {name}, {'cordoned' if will_be else 'schedulable'}")
            is_back = machine.services[KUBELET].listens or self.world.disturbed_at > 0
            require(will_be or not was or is_back, f"{name} is uncordoned with no kubelet")
            fields = [{"manager": "day2.kubeadm", "fieldsV1": {"f:spec": {"f:unschedulable": {}}}}] * will_be
            self.nodes[name] = {"metadata": {**written["metadata"], "managedFields": fields}, "spec": written["spec"]}
        node = copy.deepcopy(self.nodes[name])
        if machine not in self.world.workers:
            node["spec"]["taints"] = [{"key": "control-plane", "effect": "NoSchedule"}]
        if machine.services[KUBELET].listens:
            self.world.reported[machine] = machine.boot_id
        # A node stays Ready through a quick reboot.
        status = {"conditions": [{"type": "Ready", "status": "True"}], "nodeInfo": {}}
        status["nodeInfo"]["bootID"] = self.world.reported.get(machine, f"{name}-0")
        return 200, {**node, "status": status}

    def _web_pod(self, name, evicts):
        if name not in self.workload:
            return 404, {}
        is_ready = self.workload[name][1] <= self.world.time.now
        if evicts and is_ready and self.available <= DEMANDED:
            return 429, {"message": "Cannot evict pod as it would violate the pod's disruption budget."}
        if evicts:
            self.world.effect(f"evict {name}")
            del self.workload[name]
            self._schedule()
            return 201, {}
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "controller": True}
        metadata = {"namespace": "default", "name": name, "uid": name, "labels": _LABELS, "ownerReferences": [owner]}
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": str(is_ready)}]}
        return 200, {"metadata": metadata, "spec": {}, "status": status}


def _named(kind):
    return {"kind": kind, "metadata": {"namespace": "default", "name": "web"}}


class MaintenanceWorld(StoryWorld):
    def __init__(self, folder, story):
        super().__init__(folder, story, story.workers)
        self.nodes, self.config_file = [*self.control_plane, *self.workers], f"{folder}/kubelet.yaml"
        for node in self.nodes:
            node.services[KUBELET] = KubeletService(node, self.config_file)
        self.network, self.reported = NodesNetwork(self), {}
        self.tasks = Path(folder, "tasks.yml")
        self.tasks.write_text("[]")
        # The hosts in the order of their tasks and of their reboots, and the most workers that were down at once.
        self.patched, self.rebooted, self.most_workers_down = [], [], 0

    def playbook(self, name):
        variables = {"day2_maintenance_tasks": str(self.tasks), "day2_reboot": "always", "day2_reboot_timeout": "100s"}
        return Playbook(self, name, "maintain", variables)

    def stand_ins(self):
        return {
            kubelet: {"KUBEADMS_FILE": self.config_file},
            trial: {"require_all_start": lambda *_: {}},
            processes: {"boot_id": lambda: self.call.machine.boot_id},
            system: {
                "reboot_reason": lambda _: "",
                "vital_units": list,
                "boot_problems": lambda *_: (),
                "reboot": self._order_reboot,
            },
        }

    def run_user_tasks(self, machine):
        self.note(f"the user's tasks run on {machine.name}")
        self._require_out_of_service(machine, "gets its tasks")
        self.time.sleep(20)
        self.patched.append(machine)
        return machine.up and not (self._is_first and machine.name == self.story.task_fails_on)

    def _order_reboot(self):
        machine = self.call.machine
        self.effect("systemctl reboot")
        self._require_out_of_service(machine, "is rebooted")
        require(machine in self.patched, f"{machine.name} is rebooted before its tasks")
        alive = [name for name in (ETCD, APISERVER) if name in machine.services and machine.services[name].listens]
        require(not alive, f"{machine.name} is rebooted while {alive} still serves")
        self.time.after(2, lambda: self._go_down(machine))

    def _go_down(self, machine):
        self.note(f"{machine.name} goes down")
        self.rebooted.append(machine)
        self.had_silence, machine.up = True, False
        for service in machine.services.values():
            service.process.exit()
        self.most_workers_down = max(self.most_workers_down, sum(not each.up for each in self.workers))
        if not (self._is_first and machine.name == self.story.hangs):
            self.time.after(BOOT_TAKES, lambda: machine.up or machine.boot())

    def _require_out_of_service(self, machine, what):
        network = self.network
        if machine in self.nodes:
            require(network.is_cordoned(machine), f"{machine.name} {what} without a cordon")
            require(not network.pods_on(machine), f"{machine.name} {what} with pods on it")
        if machine in self.workers or self.disturbed_at > 0:
            return
        require(network.away_host == machine.name, f"{machine.name} {what} while the lock names {network.away_host}")
        others = [each for each in self.machines if each is not machine and each not in self.workers]
        down = [str(service) for each in others for service in each.services.values() if not service.listens]
        require(not down, f"{machine.name} {what} while {down} is down")
        require(len(self.members) < 2 or network.leader is not machine, f"{machine.name} {what} while its etcd leads")

    def we_end(self, process):
        is_second = self.call.operator.endswith("second") and process.service.name != KUBELET
        require(not is_second, f"a second run restarts {process.service} while a host is away")
        super().we_end(process)

    def require_stopped_at(self, machine):
        require(self.patched[-1] is machine, f"the run has gone on to {self.patched[-1].name}")
        if not self.story.hangs:
            require(machine not in self.rebooted, "a host is rebooted after its task has failed")
            self.require_at_rest()
        if not self.story.hangs or machine in self.workers:
            return
        other = next(each for each in self.control_plane if each is not machine)
        variables = {"day2_force_restart": True, "day2_persist_config": False}
        failure = Playbook(self, "second", "rollout", variables, limit=[other]).run().failure
        require(failure and f"{machine.name} has been away" in failure, f"a second run ends with {failure}")

    def require_at_rest(self):
        super().require_at_rest()
        marked = [name for name, node in self.network.nodes.items() if node["metadata"].get("annotations")]
        cordoned = [each.name for each in self.nodes if self.network.is_cordoned(each)]
        require(not marked and not cordoned, f"{cordoned} are left cordoned, and {marked} annotated")
        require(not self.network.away, "the lock is left")

    def require_reached(self):
        self.require_at_rest()
        names, everyone = [each.name for each in self.rebooted], sorted(each.name for each in self.machines)
        require(set(self.patched) == set(self.machines), "a host has not had its tasks")
        if self.story.loses is None:
            require(sorted(names) == everyone, f"not each host is rebooted once, but {names}")
        else:
            require(len(set(names)) == len(names), f"a host is rebooted twice: {names}")
            require(all(each.boots for each in self.machines), "a host runs its old boot")
        if not self.story.cut_at and len(self.workers) >= 6:
            require(self.most_workers_down == 2, f"{self.most_workers_down} workers were down at once")
