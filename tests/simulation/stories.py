"""A story is one playbook that is cut short at a side effect, and what must hold until the next run has finished it."""

import re
import tempfile
from dataclasses import dataclass, replace
from datetime import datetime

from . import faults, promises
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

    def tell(self):
        """The side effects of the first run, and an account of the broken promise, if any."""
        with tempfile.TemporaryDirectory(prefix="day2-simulation-", dir=SCRATCH) as folder:
            world = self.world_in(folder)
            with simulated(world, world.stand_ins()):
                try:
                    self.unfold(world)
                except promises.Broken as broken:
                    return world.first_effects, account(f"{self}.tell()", broken, world.trace).replace(folder, "")
        return world.first_effects, None

    def cut_before(self, pattern=""):
        """One story for each side effect that matches."""
        effects, broken = self.tell()
        assert not broken, broken
        return [replace(self, cut_at=number) for number, what in enumerate(effects, 1) if re.search(pattern, what)]

    def world_in(self, folder):
        raise NotImplementedError

    def unfold(self, world):
        raise NotImplementedError


class StoryWorld(World):
    def __init__(self, folder, story):
        super().__init__(folder, story.members, story.apart, drains=False)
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

    def mend(self):
        """After the first run."""
        self._is_first, self.crash_at = False, None
        for machine in (each for each in self.machines if not each.up):
            self.note(f"{machine.name} boots")
            self.disturbed_at = self.time.now
            machine.boot()
        self.time.wait(100)
