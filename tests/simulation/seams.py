"""Puts the simulation behind the engine's interfaces to clocks, processes, the network and the disk."""

import contextlib
import errno
import functools
import json
import os
import shutil
from types import MappingProxyType, SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils import clock, recording, restoring, turns
from ansible_collections.day2.kubeadm.plugins.module_utils.checks import trial
from ansible_collections.day2.kubeadm.plugins.module_utils.clients import grpc, http
from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import KUBELET
from ansible_collections.day2.kubeadm.plugins.module_utils.config.manifest import Manifest
from ansible_collections.day2.kubeadm.plugins.module_utils.engine import host_options
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.flags import running
from ansible_collections.day2.kubeadm.plugins.module_utils.node import certificate_status, files, processes, systemd
from ansible_collections.day2.kubeadm.plugins.module_utils.node.component import Component
from ansible_collections.day2.kubeadm.plugins.module_utils.node.host import Host
from ansible_collections.day2.kubeadm.plugins.module_utils.node.state import State
from ansible_collections.day2.kubeadm.plugins.module_utils.node.units import Kubelet
from ansible_collections.day2.kubeadm.plugins.plugin_utils import host_actions

from . import promises
from .flags import KEYS, SIGNING, VERIFYING
from .machines import parse
from .modules import FEATURES
from .world import Killed

PKI = "/etc/kubernetes/pki"
_manifest = functools.lru_cache(64)(Manifest)


class SimulatedComponent(Component):
    def __init__(self, service, read):
        super().__init__(service.name, read)
        self.service, self.source, self.is_pod = service, service.source, service.is_pod
        self.flags = parse(read(service.source))

    @property
    def manifest(self):
        """As kubeadm would have written it, with this machine's folder as /etc/kubernetes/pki."""
        flags = (
            f"--{name}={values[0].replace(self.service.machine.folder, PKI)}" for name, values in self.flags.items()
        )
        container = {"command": [self.name, *flags], "volumeMounts": [{"name": "k8s-certs", "mountPath": PKI}]}
        container["image"] = self.image
        spec = {"containers": [container], "volumes": [{"name": "k8s-certs", "hostPath": {"path": PKI}}]}
        return _manifest(json.dumps({"kind": "Pod", "spec": spec})) if self.is_pod else None

    @property
    def image(self):
        return "".join(f"lab/{self.name}:{tag}" for tag in self.flags.get("tag", []))

    def process(self):
        return self.service.process if self.service.process.alive else None

    def running_flags(self, process):
        return process.flags

    def drift(self, process):
        names = {**process.flags, **self.flags} if process.flags != self.flags else {}
        return [f"--{name}" for name in names if process.flags.get(name) != self.flags.get(name)]

    def runs_like(self, other):
        return self.flags == other.flags

    def loads(self):
        return [*self.service.pair, *(path for name in (KEYS, SIGNING, VERIFYING) for path in self.flags.get(name, []))]

    def starts(self):
        return set(self.service.attempts)

    def references(self):
        return []

    def log(self):
        return []


class SimulatedKubelet(Kubelet):
    """Its configuration is a real one."""

    def __init__(self, service, read):
        self.service = service
        super().__init__(read, service.machine.folder)

    process, starts, log = SimulatedComponent.process, SimulatedComponent.starts, SimulatedComponent.log

    def running_flags(self, process):
        return self._unit_flags()

    def _unit_flags(self):
        return {"config": [self.service.source]}

    def loads(self):
        return [self.source, self.service.kubeconfig]

    def references(self):
        return []


class SimulatedState(State):
    """Its lock is the real one."""

    def __init__(self, machine):
        self.machine, self.folder = machine, f"{machine.folder}/state"

    def path(self, *parts):
        return "/".join((self.folder, *parts))

    def names(self, *parts):
        start = self.path(*parts, "")
        return sorted({path[len(start) :].partition("/")[0] for path in self.machine.disk if path.startswith(start)})

    def make(self, folder):
        pass

    def write(self, document, *parts):
        return files.Write(self.path(*parts), document and json.dumps(document).encode())

    def decode(self, data, *parts):
        return json.loads(data.decode()) if data else {}


class SimulatedHost(Host):
    consumers = MappingProxyType({})

    def __init__(self, machine):
        self.machine, self.name, self.live, self._overlay = machine, machine.name, True, {}
        self.state = SimulatedState(machine)
        self.dir = self.manifest_dir = self.etcd_cert_dir = f"{machine.world.folder}/kubernetes"
        self.observe()

    @property
    def node_name(self):
        return self.name

    def observe(self):
        self.components = {
            name: (SimulatedKubelet if name == KUBELET else SimulatedComponent)(each, self.read)
            for name, each in self.machine.services.items()
            if each.is_installed
        }
        if self.kubelet:
            self.kubelet.programs = self.note("programs", "kubelet.json")

    def read(self, path):
        return self._overlay[path] if path in self._overlay else self.machine.disk.get(path)

    def exists(self, path):
        return self.read(path) is not None

    def listing(self, folder):
        return sorted(path for path in self.machine.disk if os.path.dirname(path) == folder)


class Seams:
    """Each method stands in for the function of that name."""

    def __init__(self, world):
        self.world = world

    @contextlib.contextmanager
    def every(self, seconds, action):
        def repeat():
            with contextlib.suppress(Killed):
                while is_running:
                    action()
                    self.world.sleep(seconds)

        is_running = True
        self.world.time.start(repeat, self.world.call, seconds)
        try:
            yield
        finally:
            is_running = False

    def in_parallel(self, work, things):
        """Only timeouts take long enough for the overlap to matter."""
        world, results, errors = self.world, {}, []
        if not world.had_silence:
            return [work(each) for each in things]

        def one(index):
            try:
                results[index] = work(things[index])
            except (Killed, Day2Error) as error:
                errors.append(error)

        tasks = [world.time.start(lambda index=index: one(index), world.call) for index in range(len(things))]
        pause = 0.02
        while not all(task.dead for task in tasks):
            world.sleep(pause)
            pause = 0.5
        if errors:
            raise errors[0]
        return [results[index] for index in range(len(things))]

    def stream(self, target, method, path, context, body=None, timeout=http.TIMEOUT, headers=None):
        return contextlib.nullcontext(
            self.world.network.ask(self.world.call.machine, target, method, path, body, timeout)
        )

    def messages(self, target, method, context, timeout):
        """The only such call is for a snapshot. Its one piece has under 128 bytes."""
        reply = http.request(target, "POST", "/v3/maintenance/snapshot", context, {}, timeout)
        return [bytes([3 << 3 | 2, len(blob)]) + blob for blob in map(bytes.fromhex, reply.json.get("blobs", []))]

    def listening(self, target):
        service = self.world.network.service_at(self.world.call.machine, target)
        return bool(service and service.listens)

    def output(self, argv):
        if argv[0] == "nft":
            closes = "add element" in argv[1]
            self.world.effect("the fence is set" if closes else "the fence goes")
            self.world.call.machine.fenced_until = self.world.time.now + 15 if closes else 0
        return 0, "etcd Version: 3.5.16"

    def place(self, write):
        machine = self.world.call.machine
        self.world.effect(f"{'write' if write.content else 'remove'} {write.path.removeprefix(machine.folder + '/')}")
        if machine.full and write.content:
            raise OSError(errno.ENOSPC, "No space left on device", write.path)
        machine.put(write.path, write.content)
        if write.path.endswith(".flags") and "/state/" not in write.path:
            machine.notice(write.path)
            promises.after_write(self.world)

    def restart(self, unit):
        machine = self.world.call.machine
        self.world.effect(f"systemctl restart {unit}")
        if not machine.is_held(unit):
            machine.stopped.discard(unit)
        if unit in machine.services:
            if machine.services[unit].process.alive:
                self.world.we_end(machine.services[unit].process)
            machine.services[unit].replace()
        if unit == KUBELET:
            machine.restart_kubelet()

    def control(self, verb, *words):
        if verb == "daemon-reload":
            return
        machine, unit = self.world.call.machine, words[-1]
        self.world.effect(f"systemctl {verb} {unit}")
        if verb in ("stop", "disable"):
            machine.stopped.add(unit)
            process = machine.services[unit].process if unit in machine.services else None
            if process and process.alive:
                self.world.we_end(process)
                process.close()
                clock.until(lambda: not process.alive, 90)
        elif not machine.is_held(unit):
            machine.stopped.discard(unit)
            machine.restart_kubelet()


def merged(*stand_ins):
    """Later stand-ins win."""
    found = {}
    for module, functions in (pair for each in stand_ins for pair in each.items()):
        found.setdefault(module, {}).update(functions)
    return found


@contextlib.contextmanager
def simulated(world, more=()):
    """`more` has further stand-ins, by module."""
    seams, kubelet = Seams(world), SimpleNamespace(is_native=True, argv=[KUBELET], ticks=0)
    stand_ins = {
        clock: {"now": lambda: world.time.now, "sleep": world.sleep, "every": seams.every},
        http: {
            "stream": seams.stream,
            "listening": seams.listening,
            "holding": lambda *_: contextlib.nullcontext(),
            "in_parallel": seams.in_parallel,
            "tls": lambda *_: SimpleNamespace(credentials=(None, None)),
        },
        host_options: {"Host": lambda *_: SimulatedHost(world.call.machine)},
        **{module: {"FEATURES": FEATURES} for module in (turns, recording, restoring)},
        # Nothing here has the types that Ansible wraps its values in.
        host_actions: {"plain": lambda value: value},
        # There are no real programs to try. A bad setting therefore shows in its turn, as one does that passes a trial.
        trial: {"require_start": lambda *_: []},
        grpc: {"messages": seams.messages},
        processes: {
            "running": lambda programs: [kubelet],
            "output": seams.output,
            "hostname": lambda: world.call.machine.name,
        },
        systemd: {
            "restart": seams.restart,
            "control": seams.control,
            "output": seams.output,
            "installed": lambda unit: True,
        },
        files: {
            "place": seams.place,
            "read": lambda path: world.call.machine.disk.get(path),
            "content_at": lambda path: world.call.machine.disk.get(path),
            "changed_at": lambda path: world.call.machine.changed_at[path],
        },
        shutil: {"disk_usage": lambda _: SimpleNamespace(free=0 if world.call.machine.full else 1 << 40)},
        # The pairs are no real certificates, no path has a link in it, and no backup is old enough to go.
        running: {"StaticPod": SimulatedComponent},
        certificate_status: {"locations": lambda host: []},
        os.path: {"realpath": lambda path: path, "getmtime": lambda path: 0},
    }
    with pytest.MonkeyPatch.context() as patch:
        for module, functions in (*stand_ins.items(), *dict(more).items()):
            for name, function in functions.items():
                patch.setattr(module, name, function)
        try:
            yield
        finally:
            for call in world.calls:
                call.dead = True
            world.time.close()
