"""The operation restore_objects, for a namespace that was deleted with its custom resources' definition."""

import contextlib
from dataclasses import dataclass
from types import SimpleNamespace

from ansible_collections.day2.kubeadm.plugins.module_utils.clients.kube import Api
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster import archive_copy, resources
from ansible_collections.day2.kubeadm.plugins.module_utils.config.urls import Endpoint
from ansible_collections.day2.kubeadm.plugins.plugin_utils.phases import archive_copy as archive_phase

from .network import Network, Response
from .object_store import DEFINITION, KINDS, ObjectStore
from .playbook import Playbook
from .promises import require
from .stories import Story, StoryWorld

SANDBOX = Endpoint("https", "sandbox", 1)
PASSWORD = "YS1wYXNzd29yZA=="
PENDING = "day2.kubeadm/restore-pending"


@dataclass(frozen=True)
class RestoreObjects(Story):
    def world_in(self, folder):
        return ObjectsWorld(folder, self)


def fill(store):
    """Give a store the namespace shop, and what belongs to it."""
    established = {"conditions": [{"type": "Established", "status": "True"}]}
    store.add(DEFINITION[0], DEFINITION[2], spec={"versions": [{"name": "v1", "served": True}]}, status=established)
    store.add("Namespace", "shop", metadata={"labels": {"team": "a"}})
    store.add("ServiceAccount", "shop/default", imagePullSecrets=[{"name": "registry"}])
    database = store.add("Database", "shop/orders", spec={"size": 1}, status={"ready": True})
    store.add("Secret", "shop/login", database, data={"password": PASSWORD})
    servers = store.add("StatefulSet", "shop/orders", database, spec={"replicas": 1})
    store.add("Pod", "shop/orders-0", servers, spec={"nodeName": "w1"})
    bound = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    claim = store.add("PersistentVolumeClaim", "shop/data", servers, bound, spec={"volumeName": "disk"})
    holder = {key: claim["metadata"][key] for key in ("namespace", "name", "uid")}
    store.add("PersistentVolume", "disk", spec={"persistentVolumeReclaimPolicy": "Retain", "claimRef": holder})
    addresses = {"clusterIP": "10.96.0.7", "clusterIPs": ["10.96.0.7"], "ports": [{"port": 80, "nodePort": 30080}]}
    store.add("Service", "shop/web", spec={**addresses, "selector": {"app": "web"}})
    store.add("Endpoints", "shop/web")
    store.add("ReplicaSet", "shop/web-1", store.add("Deployment", "shop/web", spec={"replicas": 2}))


class ObjectsNetwork(Network):
    def ask(self, asker, target, method, path, body, timeout):
        if target != SANDBOX:
            return super().ask(asker, target, method, path, body, timeout)
        require(method == "GET", "the archive is written to")
        return Response(*self.world.archive.answer(method, path, body))

    def _api(self, machine, method, path, body):
        answer = self.world.live.answer(method, path, body) if self.serves(machine) else None
        return answer or super()._api(machine, method, path, body)


class ObjectsWorld(StoryWorld):
    def __init__(self, folder, story):
        super().__init__(folder, story)
        self.network, self.archive, self.live = ObjectsNetwork(self), ObjectStore(), ObjectStore(self._before_write)
        fill(self.archive)
        self.live.copy_from(self.archive, "PersistentVolume")

    def stand_ins(self):
        """The archive is a store like the cluster's, and the first control-plane host opens it."""
        stored = [
            resources.Resource(
                group=version.rpartition("/")[0],
                version="v1",
                plural=plural,
                kind=kind,
                short_names=tuple(short_names),
                is_namespaced=is_namespaced,
            )
            for version, kind, plural, short_names, is_namespaced in KINDS
        ]
        opened = SimpleNamespace(host=self.control_plane[0].name, lines=[], work=lambda call: call)
        return {
            archive_phase: {"open_for_host": lambda run: opened},
            archive_copy: {"opened": lambda *_: contextlib.nullcontext(SimpleNamespace(api=Api(SANDBOX, None)))},
            resources: {"stored": lambda api: stored},
        }

    def playbook(self, name, objects=({"namespace": "shop"},), skip=()):
        files = dict.fromkeys(("day2_restore_from", "day2_backup_identity"), __file__)
        variables = {**files, "day2_objects": list(objects), "day2_skip_objects": list(skip)}
        return Playbook(self, name, "restore_objects", variables)

    def _before_write(self, what):
        self.effect(what)
        lock = self.network.lock
        require(lock and lock[2] is self.call, f"{what} comes without the cluster's lock")
        on_disk = b"".join(data for machine in self.machines for data in machine.disk.values())
        require(PASSWORD.encode() not in on_disk, "a Secret is on a host's disk in clear")
        if what in ("POST of Database orders", "POST of StatefulSet orders"):
            has_data = self.live.find("Secret", "shop/login") and self.live.find("PersistentVolumeClaim", "shop/data")
            require(has_data, f"{what} comes before its Secret and claim, so it would make empty ones")

    def we_end(self, process):
        require(False, f"{process.service} is restarted")

    def require_reached(self):
        self.require_at_rest()
        left = [path for machine in self.machines for path in machine.disk if "/state/objects/" in path]
        require(not left, f"the spool is left: {left}")
        wanted = {key for key in self.archive.objects if key[0] not in ("Pod", "ReplicaSet", "Endpoints")}
        require(set(self.live.objects) == wanted, f"the cluster differs by {set(self.live.objects) ^ wanted}")
        for key, live in self.live.objects.items():
            archived, metadata = self.archive.objects[key], live["metadata"]
            require(PENDING not in metadata.get("annotations", {}), f"{key} is still pending")
            owners = [
                {**each, "uid": self.live.find(each["kind"], f"shop/{each['name']}")["metadata"]["uid"]}
                for each in archived["metadata"].get("ownerReferences", [])
            ]
            require(metadata.get("ownerReferences", []) == owners, f"{key} lacks its owner's new uid")
            for field in ("spec", "data", "imagePullSecrets"):
                require(key[0] == "PersistentVolume" or live.get(field) == archived.get(field), f"{key} lacks {field}")
        holder = self.live.find("PersistentVolume", "disk")["spec"]["claimRef"]
        require(holder["name"] == "data" and "uid" not in holder, "the volume does not wait for its claim")
