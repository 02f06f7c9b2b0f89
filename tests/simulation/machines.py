"""Simulated machines: their files, their processes, and the kubelet or systemd that keeps those running."""

import functools
import os
import signal

from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import APISERVER, ETCD, KUBELET, SCHEDULER
from ansible_collections.day2.kubeadm.plugins.module_utils.node.processes import ROOT_USER

from . import promises
from .flags import AT_START, DRAINING, FATAL, KEYS, SIGNING, VERIFYING


@functools.cache
def parse(data):
    """A manifest or an env file is a line for each flag."""
    return {name: [value] for name, value in (line.split("=", 1) for line in data.decode().splitlines())}


def render(flags):
    return "".join(f"{name}={values[0]}\n" for name, values in flags.items()).encode()


def shadow(*paths):
    """The journal notes a file's mode and owner, which it reads from the real disk."""
    for path in paths:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.close(os.open(path, os.O_CREAT))


class Process:
    """What the engine knows as a Process, and what the simulation knows of it."""

    open_files, user, is_outdated = (), ROOT_USER, False

    def __init__(self, service):
        world = service.world
        self.service, self.pid, self.started = service, next(world.pids), world.time.now
        self.identity, self.flags, self.loaded = str(self.pid), service.flags_on_disk(), service.pair_on_disk()
        # An API server's encryption file, and the etcd cluster that a member's data belongs to.
        self.keys, self.cluster = service.keys_on_disk(), "old"
        self.token_keys = service.token_keys_on_disk()
        self.ready_at = self.started + service.machine.start_takes
        self.alive, self.closing, self.frozen, self.signalled_at = True, False, False, 0
        # Set once its end is certain, which may be before it shows.
        self.doomed = False
        # An API server with the flags for that fails /readyz for a while, and still has requests in flight.
        self.draining = False

    def signal(self, number):
        world = self.service.world
        world.effect(f"{signal.Signals(number).name} to {self.service.name}")
        if not self.alive:
            return
        if number in (signal.SIGSTOP, signal.SIGCONT):
            self.frozen, self.signalled_at = number == signal.SIGSTOP, world.time.now
            world.time.after(80, lambda: self.frozen and self.exit())  # its liveness probe fails
            return
        if number == signal.SIGKILL and self.draining:
            promises.may_cut(world, self)
        world.we_end(self)
        if number == signal.SIGTERM and not self.closing and not self.draining:
            self.close()
        else:
            self.exit()

    def freeze(self, if_we_die):
        """Its watchdog is no part of the module, and looks every second."""
        world, call = self.service.world, self.service.world.call

        def watch():
            if self.alive and self.frozen and not call.dead:
                world.time.after(1, watch)
            elif self.alive and self.frozen:
                world.note(f"the watchdog sends {if_we_die.name} to {self.service}")
                self.frozen = False
                if if_we_die == signal.SIGKILL:
                    self.exit()

        self.signal(signal.SIGSTOP)
        world.time.after(1, watch)

    def close(self):
        """Open watches hold an API server for a minute, unless it drains."""
        time = self.service.world.time
        if self.flags.keys() >= DRAINING.keys() and not self.draining and not self.closing:
            self.draining = True
            time.after(8, self.close)
            return
        takes = 2 if self.draining else 60 if self.service.name == APISERVER else self.service.machine.stop_takes
        self.closing, self.draining = True, False
        time.after(takes, lambda: self.frozen or self.exit())
        if self.service.name == APISERVER:
            time.after(5, self.service.machine.miss_api)

    def exit(self, back_off=0.5):
        if self.alive:
            self.alive = False
            self.service.world.time.after(back_off, self.service.start)


class Service:
    """One component on one machine."""

    def __init__(self, machine, name, is_pod, flags):
        self.machine, self.world, self.name, self.is_pod = machine, machine.world, name, is_pod
        self.unit = KUBELET if is_pod else name
        self.source, *self.pair = (f"{machine.folder}/{name}.{kind}" for kind in ("flags", "key", "crt"))
        flags = {**flags, "key-file": self.pair[0], "cert-file": self.pair[1]}
        machine.put(self.source, render({flag: [value] for flag, value in flags.items()}))
        for path in self.pair:
            machine.put(path, b"0")
        shadow(self.source, *self.pair)
        self.attempts, self.back_off, self.broken = set(), 1, False
        # A blank host has none of its services.
        self.is_installed = True
        self.process = Process(self)
        self.process.ready_at = 0
        # When a fault last hit it. What we stop ourselves is no fault.
        self.hit_at = float("-inf")

    def __str__(self):
        return f"{self.name} on {self.machine.name}"

    def flags_on_disk(self):
        return parse(self.machine.disk[self.source])

    def pair_on_disk(self):
        """A key fits the certificate that has the same content."""
        return [self.machine.disk[path] for path in self.pair]

    def keys_on_disk(self):
        return self.machine.disk.get(self.flags_on_disk().get(KEYS, [""])[0])

    def token_keys_on_disk(self):
        """The files that sign and verify service-account tokens."""
        flags = self.flags_on_disk()
        return [self.machine.disk[flags[name][0]] for name in (SIGNING, VERIFYING) if name in flags]

    def begin_with(self, flags):
        """Before the story starts."""
        given = {name: [value] for name, value in flags.items()}
        self.machine.put(self.source, render({**self.flags_on_disk(), **given}))
        self.process = Process(self)
        self.process.ready_at = 0

    @property
    def listens(self):
        process = self.process
        return process.alive and not process.closing and process.ready_at <= self.world.time.now

    @property
    def is_current(self):
        loaded = self.process.flags, self.process.loaded, self.process.keys, self.process.token_keys
        return loaded == (self.flags_on_disk(), self.pair_on_disk(), self.keys_on_disk(), self.token_keys_on_disk())

    def start(self):
        if self.process.alive or not self.is_installed or not self.machine.up or self.unit in self.machine.stopped:
            return
        kubelet = self.machine.services.get(KUBELET) if self.is_pod else None
        if kubelet and (kubelet.process.frozen or not kubelet.process.alive):
            self.world.time.after(0.5, self.start)
            return
        self.attempts.add(len(self.attempts))
        key, certificate = self.pair_on_disk()
        if self.broken or self.flags_on_disk().get(FATAL) == [AT_START] or key != certificate:
            self.back_off = min(2 * self.back_off, 300)
            self.world.time.after(self.back_off, self.start)
        else:
            self.process, self.back_off = Process(self), 1
            self.world.has_started(self.process)

    def replace(self):
        """As the kubelet does for a new manifest, and systemd for a restart."""
        self.back_off = 1
        if self.process.alive and not self.process.draining:
            self.process.close()
        self.start()

    def follow_manifest(self):
        if not self.process.alive or self.process.flags != self.flags_on_disk():
            self.replace()

    def fail(self):
        self.hit_at = self.world.time.now
        self.process.exit()


class Machine:
    def __init__(self, world, name, address):
        self.world, self.name, self.address, self.folder = world, name, address, f"{world.folder}/{name}"
        self.services, self.disk, self.changed_at = {}, {}, {}
        self.up, self.start_takes, self.stop_takes = True, 0.5, 0.2
        # Cut off from all others; out of room; unable to ask its own member, which works nevertheless.
        self.cut_off = self.full = self.distrusted = False
        self.fenced_until, self.boots = 0, 0
        # The units that systemd has stopped. A kubelet's pods run on, but nothing starts them again.
        self.stopped = set()
        os.makedirs(f"{self.folder}/state")

    def run_etcd(self, members, is_pod):
        flags = {
            "name": self.name,
            "data-dir": f"{self.folder}/data",
            "listen-client-urls": f"http://127.0.0.1:2379,http://{self.address}:2379",
            "advertise-client-urls": f"http://{self.address}:2379",
            "listen-peer-urls": f"http://{self.address}:2380",
            "initial-advertise-peer-urls": f"http://{self.address}:2380",
            "initial-cluster": ",".join(f"{each.name}=http://{each.address}:2380" for each in members),
        }
        self.services[ETCD] = Service(self, ETCD, is_pod, flags)

    def run_control_plane(self, members, drains):
        addresses = ["127.0.0.1"] if ETCD in self.services else [each.address for each in members]
        servers = ",".join(f"http://{address}:2379" for address in addresses)
        flags = {"advertise-address": self.address, "etcd-servers": servers, **(DRAINING if drains else {})}
        self.services[APISERVER] = Service(self, APISERVER, True, flags)
        self.services[SCHEDULER] = Service(self, SCHEDULER, True, {})

    def put(self, path, data):
        self.disk[path], self.changed_at[path] = data, self.world.time.now
        if data is None:
            del self.disk[path]

    def notice(self, path):
        """The kubelet watches the manifests."""
        for service in self.services.values():
            if service.is_pod and path == service.source:
                if service.process.alive and service.process.flags != service.flags_on_disk():
                    self.world.we_end(service.process)
                self.world.time.after(1, service.follow_manifest)

    def miss_api(self):
        """A leader that cannot renew its lease exits."""
        leader = self.world.network.lease_holder
        if leader and leader.service.machine is self and not leader.frozen and not self.world.network.serves(self):
            leader.exit(back_off=20)

    def lose(self):
        self.up, self.fenced_until = False, 0
        for service in self.services.values():
            service.fail()

    @property
    def boot_id(self):
        return f"{self.name}-{self.boots}"

    def boot(self):
        self.boots += 1
        self.up, self.stopped = True, set(filter(self.is_held, (KUBELET, ETCD)))
        self.restart_kubelet()

    def is_held(self, unit):
        """By a condition in one of its drop-ins."""
        texts = (data.decode() for path, data in self.disk.items() if f"/system/{unit}.service.d/" in path)
        return any(text.partition("ConditionPathExists=!")[2].strip() in self.disk for text in texts)

    def restart_kubelet(self):
        for service in self.services.values():
            service.back_off = 1
            service.start()
