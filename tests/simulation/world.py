"""A simulated cluster, and the record of all that happens in it."""

import itertools
from dataclasses import dataclass, field

from greenlet import getcurrent

from . import promises
from .machines import Machine
from .network import Network
from .timeline import Timeline


class Killed(BaseException):
    """Unwinds a module call that has died. Its `finally` blocks run, but can have no effect."""


@dataclass(eq=False)
class Call:
    """One module's process."""

    operator: str
    machine: Machine
    dead: bool = False
    # Whether the controller has died with it.
    ends_run: bool = False
    ended: list = field(default_factory=list)


class World:
    def __init__(self, folder, members, apart, drains, workers=0):
        """`apart` is the number of control-plane hosts beside the members, or 0 for a stacked cluster."""
        self.folder, self.time, self.pids = folder, Timeline(), itertools.count(100)
        self.members = [Machine(self, f"{'e' if apart else 'cp'}{n + 1}", f"10.0.0.{n + 1}") for n in range(members)]
        self.control_plane = [Machine(self, f"cp{n + 1}", f"10.0.1.{n + 1}") for n in range(apart)] or self.members
        self.workers = [Machine(self, f"w{n + 1}", f"10.0.2.{n + 1}") for n in range(workers)]
        self.machines = list(dict.fromkeys([*self.members, *self.control_plane, *self.workers]))
        self.by_name = {machine.name: machine for machine in self.machines}
        self.by_address = {machine.address: machine for machine in self.machines}
        for machine in self.members:
            machine.run_etcd(self.members, is_pod=not apart)
        for machine in self.control_plane:
            machine.run_control_plane(self.members, drains)
        self.network, self.calls, self.trace = Network(self), [], []
        # That of each playbook run so far.
        self.operations = []
        # The module that is about to have the side effect with this number dies, and so does its controller.
        self.effects, self.crash_at = 0, None
        # When the last fault came or went, and whether any has made requests time out.
        self.disturbed_at, self.had_silence = float("-inf"), False

    @property
    def call(self):
        return getcurrent().call

    @property
    def services(self):
        return [service for machine in self.machines for service in machine.services.values() if service.is_installed]

    def note(self, text):
        self.trace.append(f"{self.time.now:7.2f} {text}")

    def sleep(self, seconds):
        self._require_life()
        self.time.sleep(seconds)
        self._require_life()

    def effect(self, what):
        """Comes before every side effect of the engine."""
        self._require_life()
        self.effects += 1
        if self.effects == self.crash_at:
            self.call.dead = self.call.ends_run = True
            self.note(f"{self.call.operator} on {self.call.machine.name}: KILLED before: {what}")
            raise Killed
        self.note(f"{self.call.operator} on {self.call.machine.name}: {what}")

    def we_end(self, process):
        if not process.doomed:
            promises.may_end(self, process)
            process.doomed = True
            self.call.ended.append(process.service)

    def has_started(self, process):
        """For a world that has more to judge."""

    def _require_life(self):
        if self.call and self.call.dead:
            raise Killed
