"""A story is one playbook that is cut short at a side effect, and what must hold until the next run has finished it."""

import contextlib
import os
import re
import tempfile
from dataclasses import dataclass, replace
from datetime import datetime

from . import faults, promises
from .machines import shadow
from .schedules import SCRATCH, account
from .seams import simulated
from .world import World

BEGINNING = datetime.fromisoformat("2030-06-01T00:00+00:00")


@dataclass(frozen=True)
class Story:
    members: int
    apart: int
    # The side effect before which the run is killed.
    cut_at: int = 0
    # Instead, a host is lost then: 0 is the one that acts, 1 the next, and so on. It boots again later.
    loses: int | None = None

    # The side effects that even a run with nothing due has.
    idle_effects = "^$"

    @contextlib.contextmanager
    def cluster(self):
        """Set the story's world up, for the time of the block."""
        with tempfile.TemporaryDirectory(prefix="day2-simulation-", dir=SCRATCH) as folder:
            world = self.world_in(folder)
            with simulated(world, world.stand_ins()):
                yield world

    def tell(self):
        """The side effects of the first run, and an account of the broken promise, if any."""
        with self.cluster() as world:
            try:
                self.unfold(world)
            except promises.Broken as broken:
                return world.first_effects, account(f"{self}.tell()", broken, world.trace).replace(world.folder, "")
        return world.first_effects, None

    def cut_before(self, pattern="", all_until=""):
        """One story for each side effect that matches, and for every one up to the first that is `all_until`."""
        effects, broken = self.tell()
        assert not broken, broken
        last = effects.index(all_until) + 1 if all_until else 0
        cuts = (number for number, what in enumerate(effects, 1) if number <= last or re.search(pattern, what))
        return [replace(self, cut_at=number) for number in cuts]

    def world_in(self, folder):
        raise NotImplementedError

    def unfold(self, world):
        """The usual course, for a world that has `playbook` and `require_reached`."""
        failure = world.playbook("one").run().failure
        promises.require(self.cut_at or not failure, "with nothing wrong, the run has failed")
        world.mend()
        if self.cut_at:
            promises.require(not world.playbook("next").run().failure, "the next run has failed")
        world.require_reached()
        if not self.cut_at:
            before = len(world.trace)
            promises.require(not world.playbook("idle").run().failure, "a run with nothing due has failed")
            acts = [each for each in world.trace[before:-1] if not re.search(self.idle_effects, each)]
            promises.require(not acts, f"a run with nothing due has acted: {acts}")


class StoryWorld(World):
    def __init__(self, folder, story, workers=0):
        super().__init__(folder, story.members, story.apart, drains=False, workers=workers)
        self.story, self.first_effects, self._is_first = story, [], True
        self.crash_at = story.cut_at if story.loses is None else None

    def stand_ins(self):
        return {}

    def effect(self, what):
        if self._is_first and not self.call.dead:
            self.first_effects.append(what)
            if self.story.loses is not None and len(self.first_effects) == self.story.cut_at:
                lost = self.machines[(self.machines.index(self.call.machine) + self.story.loses) % len(self.machines)]
                self.note(f"FAULT {lost.name} is lost before: {what}")
                self.disturbed_at = self.time.now
                faults.lost_host(self, lost)
        super().effect(what)
        path = os.path.join(self.call.machine.folder, what.removeprefix("write "))
        if what.startswith("write ") and path.startswith(self.folder) and "backups/" not in path:
            shadow(path)

    @contextlib.contextmanager
    def undisturbed(self):
        """For the runs that come before the story's first one."""
        crash_at, self.crash_at, self._is_first = self.crash_at, None, False
        yield
        self.effects, self.crash_at, self._is_first = 0, crash_at, True

    def seen(self, what, real):
        """Return a stand-in that makes a side effect of a function that works on the real disk."""

        def stand_in(path, *more):
            self.effect(f"{what} {path.removeprefix(self.call.machine.folder + '/')}")
            real(path, *more)

        return stand_in

    def require_at_rest(self):
        for service in self.services:
            promises.require(service.listens and service.is_current, f"{service} does not run what is on disk")
        for machine in self.machines:
            left = [path for path in machine.disk if path.startswith("/etc/") or path.endswith("/marker.json")]
            promises.require(not left, f"{machine.name} is left with {left}")

    def mend(self):
        """After the first run."""
        self._is_first, self.crash_at = False, None
        for machine in (each for each in self.machines if not each.up):
            self.note(f"{machine.name} boots")
            self.disturbed_at = self.time.now
            machine.boot()
        self.time.wait(100)
