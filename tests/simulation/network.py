"""What etcd, the API servers and the schedulers answer."""

import base64
import hashlib
import io
import json

from ansible_collections.day2.kubeadm.plugins.module_utils.clients import http
from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import APISERVER, ETCD, KUBELET, SCHEDULER

from . import promises
from .flags import FATAL

PORTS = {2379: ETCD, 2380: ETCD, 6443: APISERVER, 10248: KUBELET, 10250: KUBELET, 10259: SCHEDULER}
AWAY = base64.b64encode(b"/day2/away").decode()
DATABASE = bytes(16) + bytes.fromhex("edda0ced")
NO_LEADER = 503, {"health": "false", "reason": "RAFT NO LEADER", "message": "etcdserver: no leader"}


class Response(io.BytesIO):
    def __init__(self, status, document):
        super().__init__(json.dumps(document).encode())
        self.status = status


class Network:
    def __init__(self, world):
        self.world, self.leader = world, world.members[0]
        self.lease_holder = world.control_plane[0].services[SCHEDULER].process
        self._parked_until, self._deposed = 0, None
        self.pods = set()
        # etcd's leases with their ends, and the lock: its value, its lease, the call that took it and when.
        self.leases, self._lock = {}, None
        # The value of the key that names a host which is away.
        self.away = None

    @property
    def away_host(self):
        return self.away and json.loads(base64.b64decode(self.away))["host"]

    @property
    def lock(self):
        return self._lock if self._lock and self.leases.get(self._lock[1], 0) > self.world.time.now else None

    def votes(self, member):
        return member.services[ETCD].listens and not (member.cut_off and len(self.world.members) > 1)

    def has_quorum(self, member):
        clusters = [each.services[ETCD].process.cluster for each in self.world.members if self.votes(each)]
        return self.votes(member) and 2 * clusters.count(member.services[ETCD].process.cluster) > len(
            self.world.members
        )

    def serves(self, machine):
        """Whether its API server is ready."""
        own = (
            [machine]
            if ETCD in machine.services
            else [each for each in self.world.members if self.joins(machine, each)]
        )
        return machine.services[APISERVER].listens and any(map(self.has_quorum, own))

    def serves_others(self, machine):
        return self.serves(machine) and machine.fenced_until <= self.world.time.now

    def joins(self, one, other):
        return one is other or (other.up and not one.cut_off and not other.cut_off)

    def service_at(self, asker, target):
        """None if packets are lost on the way."""
        machine = asker if target.host == "127.0.0.1" else self.world.by_address[target.host]
        return machine.services[PORTS[target.port]] if self.joins(asker, machine) else None

    def ask(self, asker, target, method, path, body, timeout):
        service = self.service_at(asker, target)
        if not service or (service.process.frozen and service.listens):
            self.world.sleep(timeout)
            raise http.Silent(f"{target} timed out")
        self.world.sleep(0.005)
        is_fenced = service.name == APISERVER and service.machine.fenced_until > self.world.time.now
        if not service.listens or (is_fenced and service.machine is not asker):
            raise http.Closed(f"{target}: connection refused")
        if service.name == ETCD and service.machine is asker and asker.distrusted:
            raise http.Distrusted(f"{target}: TLS failed")
        if service.name == ETCD:
            return Response(*self._etcd(service.machine, path.removeprefix("/v3/").partition("?")[0], body))
        return (
            Response(*self._api(service.machine, method, path, body))
            if service.name == APISERVER
            else Response(200, {})
        )

    def _etcd(self, member, path, body):
        members = self.world.members
        if not self.votes(self.leader):
            self.leader = next(filter(self.votes, members), self.leader)
        if path in ("cluster/member/list", "/members"):
            listed = [
                {
                    "ID": each.name,
                    "name": each.name,
                    "peerURLs": [f"http://{each.address}:2380"],
                    "clientURLs": [f"http://{each.address}:2379"],
                }
                for each in members
            ]
            return 200, listed if path == "/members" else {"members": listed}
        if path == "maintenance/status":
            leader = self.leader.name if self.has_quorum(member) else "0"
            return 200, {"header": {"member_id": member.name, "revision": 1}, "leader": leader}
        if not self.has_quorum(member):
            return NO_LEADER
        if path == "maintenance/snapshot":
            return 200, {"blobs": [(DATABASE + hashlib.sha256(DATABASE).digest()).hex()]}
        if path == "maintenance/transfer-leadership":
            self.world.effect("etcd's leader hands over")
            self.leader = next(each for each in members if each.name == body["targetID"])
        return 200, self._store(path, body) if path.startswith(("kv/", "lease/")) else {"health": "true"}

    def _store(self, path, body):
        world = self.world
        if path == "kv/range" and body["key"] == AWAY:
            return {"kvs": [{"value": self.away}]} if self.away else {}
        if path == "kv/range":
            return {"kvs": [{"value": self.lock[0], "lease": self.lock[1]}]} if self.lock else {}
        if path == "lease/keepalive":
            if self.leases.get(body["ID"], 0) > world.time.now:
                self.leases[body["ID"]] = world.time.now + 30
            return {}
        world.effect(f"etcd: {path}")
        if path == "lease/grant":
            self.leases[str(len(self.leases) + 1)] = world.time.now + body["TTL"]
            return {"ID": str(len(self.leases))}
        if path == "lease/revoke":
            self.leases[body["ID"]] = 0
        elif not self.lock:
            put = body["success"][0]["request_put"]
            self._lock = put["value"], put["lease"], world.call, world.time.now
            return {"succeeded": True}
        return {}

    def _api(self, machine, method, path, body):
        if not self.serves(machine) or (path == "/readyz" and machine.services[APISERVER].process.draining):
            return 500, {"message": "[-]etcd failed"}
        hosts = self.world.control_plane
        if "/nodes" in path:
            addresses = ({"addresses": [{"type": "InternalIP", "address": each.address}]} for each in hosts)
            return 200, {
                "items": [
                    {"metadata": {"name": each.name}, "status": at} for each, at in zip(hosts, addresses, strict=True)
                ]
            }
        if path.endswith("/tokenreviews"):
            return 201, {"status": {"authenticated": FATAL not in machine.services[APISERVER].process.flags}}
        if "/kube-system/pods/day2-" in path or (path.endswith("/kube-system/pods") and method == "POST"):
            return self._pod(method, body["metadata"]["name"] if body else path.partition("?")[0].rpartition("/")[2])
        if "tier%3Dcontrol-plane" in path:
            return 200, {
                "items": [_mirror(each.services[APISERVER if APISERVER in path else SCHEDULER]) for each in hosts]
            }
        return 200, self._lease(body["spec"] if method == "PUT" else None) if "/leases/" in path else {}

    def _pod(self, method, name):
        """The smoke test's. A scheduler that leads takes it up at once."""
        if method != "GET":
            self.world.effect(f"{method} the pod {name}")
            (self.pods.add if method == "POST" else self.pods.discard)(name)
            return 200, {}
        if name not in self.pods:
            return 404, {}
        has_leader = self._lease(None)["spec"]["holderIdentity"] not in ("", "parked")
        return 200, {"status": {"conditions": [{"type": "PodScheduled"}] if has_leader else []}}

    def _lease(self, written):
        """The scheduler's."""
        time, holder = self.world.time, self.lease_holder
        if written:
            self.world.effect(f"the scheduler's lease goes to {written['holderIdentity'] or 'nobody'}")
            self.lease_holder, self._parked_until = None, time.now + 15 if written["holderIdentity"] else 0
            time.after(0.4, lambda: self.lease_holder or time.now < self._parked_until or self._elect())
            if holder and holder.alive and not holder.frozen:
                self._deposed = holder
                time.after(12, holder.exit)
        elif time.now < self._parked_until:
            return {"spec": {"holderIdentity": "parked"}}
        elif not (holder and holder.alive):
            self._elect()
        name = f"{self.lease_holder.service.machine.name}_1" if self.lease_holder else ""
        return {"spec": {"holderIdentity": name, "renewTime": time.now // 2}}

    def _elect(self):
        """One that has just been thawed is due to ask."""
        services = (each.services[SCHEDULER] for each in self.world.control_plane if self.serves(each))
        running = [each.process for each in services if each.listens and not each.process.frozen]
        self.lease_holder = max(running, key=lambda each: each.signalled_at, default=None)
        if self.lease_holder:
            promises.require(not (self._deposed and self._deposed.alive), "two schedulers are active")
            if FATAL in self.lease_holder.flags:
                self.world.time.after(1, self.lease_holder.exit)


def _mirror(service):
    command = [f"--{name}={values[0]}" for name, values in service.process.flags.items()]
    return {"spec": {"nodeName": service.machine.name, "containers": [{"command": command}]}}
