"""A worker whose files are real, and whose kubelet, API and clock are played here."""

import copy
import json
import socket
import threading
import time
from types import SimpleNamespace

import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils import clock
from ansible_collections.day2.kubeadm.plugins.module_utils.checks import health, trial, verify
from ansible_collections.day2.kubeadm.plugins.module_utils.clients import http
from ansible_collections.day2.kubeadm.plugins.module_utils.clients.kube import Api
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster.access import Access
from ansible_collections.day2.kubeadm.plugins.module_utils.config.kubelet_fields import wanted_fields
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.restart import Restarter
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.node import processes, systemd
from unit.host.folder import Folder


def pod(name, owner=None, policy="Always", **requests):
    owners = [{"controller": True, "kind": owner}] if owner else []
    return {
        "metadata": {"name": name, "namespace": "a", "uid": name, "ownerReferences": owners},
        "spec": {"restartPolicy": policy, "containers": [{"name": "c", "resources": {"requests": requests}}]},
        "status": {"phase": "Running", "containerStatuses": [{"name": "c", "restartCount": 0}]},
    }


class Cluster(Api):
    """`later` has what happens to it, by the second after a kubelet's restart."""

    def __init__(self):
        self.server, self.pods, self.events, self.later, self.is_down = "the API", {}, [], {}, False
        ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": "2999-01-01T00:00:00Z"}
        capacity = {"cpu": "2", "memory": "4Gi", "ephemeral-storage": "100Gi", "pods": "110"}
        self.node = {"spec": {}, "status": {"capacity": capacity, "conditions": [ready]}}
        # By node, what its /configz gives; and the ConfigMap's text.
        self.running, self.shared = {}, ""

    def run(self, *pods):
        self.pods.update({each["metadata"]["name"]: each for each in pods})

    def change(self, name, deleted=False, **status):
        self.pods[name]["status"].update(status)
        self.pods[name]["metadata"].update({"deletionTimestamp": "now"} if deleted else {})
        self.events.append({"type": "MODIFIED", "object": copy.deepcopy(self.pods[name])})

    def ask(self, method, path, body=None, timeout=None, headers=None, also=()):
        place = path.partition("?")[0].split("/")
        if self.is_down or (place[-1] == "configz" and self.running[place[-3]] is None):
            raise Day2Error("nobody answers")
        if "watch=1" in path:
            return http.Reply(200, "\n".join(map(json.dumps, self.events)).encode())
        if method == "PUT":
            self.shared = body["data"]["kubelet"]
        answers = {
            "pods": {"metadata": {"resourceVersion": "1"}, "items": list(self.pods.values())},
            "nodes": {"items": [{"metadata": {"name": name}} for name in self.running]},
            "node1": self.node,
            "configz": {"kubeletconfig": self.running.get(place[-3])},
            "kubelet-config": {"data": {"kubelet": self.shared}},
        }
        return http.Reply(200, json.dumps(answers[place[-1]]).encode())


class Node(Folder):
    def __init__(self, base, monkeypatch):
        super().__init__(base)
        self.api, self.config, self.restarts, self.now = Cluster(), base / "config.yaml", 0, 0.0
        for manifest in (self.root / "manifests").iterdir():
            manifest.unlink()
        argv = ["kubelet", f"--config={self.config}", f"--kubeconfig={self.root}/kubelet.conf", f"--root-dir={base}"]
        argv += [f"--cert-dir={base}/certs", "--hostname-override=node1"]
        own = {"is_native": True, "alive": True, "frozen": False, "ticks": 0, "program": "kubelet"}
        self.process = SimpleNamespace(argv=argv, **own)
        self.write(evictionHard={"nodefs.available": "0%"}, enforceNodeAllocatable=["none"])
        monkeypatch.setattr(processes, "running", lambda programs=(): [self.process] * ("kubelet" in programs))
        monkeypatch.setattr(systemd, "installed", lambda unit: False)
        monkeypatch.setattr(systemd, "log", lambda unit: [])
        monkeypatch.setattr(health, "error_of", lambda *_: None)
        monkeypatch.setattr(trial, "require_start", lambda *_: [])
        monkeypatch.setattr(verify, "_against_peers", lambda *_: iter(()))
        monkeypatch.setattr(Access, "as_node", lambda _: (self.api, "node1"))
        monkeypatch.setattr(Access, "ready_api", lambda _: self.api)
        monkeypatch.setattr(Restarter, "restart", lambda restarter, *given: self._restart(restarter, *given))
        monkeypatch.setattr(clock, "now", lambda: self.now)
        monkeypatch.setattr(clock, "sleep", self._sleep)

    def write(self, text="", **fields):
        """Give the kubelet this file, as if it had started with it."""
        self.config.write_text(yaml.safe_dump({"kind": "KubeletConfiguration", **fields}) + text)
        self._start()

    def fields(self):
        return yaml.safe_load(self.config.read_text())

    def set(self, config, check_mode=False, **options):
        wanted = {"fields": wanted_fields(config, "config", ())}
        return self.turn(check_mode, flags={"kubelet": wanted}, **options)

    def _start(self):
        self.process.identity, self.process.started = str(time.time()), time.time() + 1

    def _restart(self, restarter, names, settings, write, already_down):
        write(settings.get("kubelet", []))
        restarter.host.observe()
        restarter.touched.append("kubelet")
        self.restarts, self.now = self.restarts + 1, 0.0
        self._start()

    def _sleep(self, seconds):
        self.now += seconds
        for second in sorted(each for each in self.api.later if each <= self.now):
            self.api.later.pop(second)()


def answer_image_fs_info(path, folder):
    """Be a container runtime for one call, on a Unix socket. Returns the thread that does that."""

    def nested(number, data):
        size = len(data)
        return bytes([number << 3 | 2, *([size] if size < 128 else [size & 127 | 128, size >> 7])]) + data

    def serve():
        with server, server.accept()[0] as link:
            assert b"/runtime.v1.ImageService/ImageFsInfo" in link.recv(4096)
            message = nested(1, b"\x08\x01" + nested(2, nested(1, str(folder).encode())))
            body = b"\0" + len(message).to_bytes(4, "big") + message
            link.sendall(len(body).to_bytes(3, "big") + b"\0\x01\0\0\0\x01" + body)

    server = socket.socket(socket.AF_UNIX)
    server.settimeout(10)
    server.bind(path)
    server.listen()
    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    return thread
