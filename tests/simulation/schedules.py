"""A schedule is a cluster, a run, and what happens to them. `play` takes it to its end, and checks the promises."""

import os
import random
import tempfile
from dataclasses import dataclass, replace

from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import APISERVER, ETCD, SCHEDULER

from . import promises
from .faults import FAULTS
from .operator import Work
from .seams import simulated
from .world import World

COMPONENTS = (ETCD, APISERVER, SCHEDULER)
EVERYTHING = Work(COMPONENTS, {name: {"v": "2"} for name in COMPONENTS})
_FIRST = "01-first"
SCRATCH = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


@dataclass(frozen=True)
class Schedule:
    members: int
    apart: int
    work: Work
    # Each is when it comes, how long it stays, the fault, and the number of its machine.
    faults: tuple = ()
    # When a second operator starts, and with what.
    second: tuple = ()
    crash_at: int = 0
    # The work is done undisturbed, and all else happens to its rollback.
    rollback: bool = False
    # The API servers have the shutdown flags.
    drains: bool = False
    seed: int | None = None


def drawn(seed):
    draw = random.Random(seed)

    def work(flag):
        renewed, flagged = (draw.sample(COMPONENTS, draw.choice(counts)) for counts in ((0, 1, 1, 2, 3), (0, 0, 1, 2)))
        return Work(tuple(renewed), {name: {flag: "2"} for name in flagged or ([] if renewed else [ETCD])})

    members, apart, first = draw.choice((1, 2, 3, 3, 3, 3, 4, 5)), draw.choice((0, 0, 0, 1, 2)), work("v")
    if draw.random() < 0.15:
        first = replace(first, fatal=(draw.choice((None, "cp1", "cp2", "e2")), draw.choice(COMPONENTS)))
    faults = tuple(
        (
            draw.choice((0, draw.uniform(0, 5 * members))),
            draw.choice((3, 20, 1000, 1000)),
            draw.choice(FAULTS),
            draw.randrange(members + apart),
        )
        for _ in range(draw.choice((0, 1, 1, 2, 2, 3)))
    )
    second = (draw.uniform(0, 3 * members), work("w")) if draw.random() < 0.25 else ()
    crash_at = draw.randrange(1, 30 * members) if draw.random() < 0.15 else 0
    return Schedule(members, apart, first, faults, second, crash_at, drains=draw.random() < 0.3, seed=seed)


def play(schedule):
    """The number of side effects that the disturbed run had, and an account of the broken promise, if any."""
    with tempfile.TemporaryDirectory(prefix="day2-simulation-", dir=SCRATCH) as folder:
        world, effects = World(folder, schedule.members, schedule.apart, schedule.drains), 0
        with simulated(world):
            try:
                effects = _disturb(world, schedule)
                _come_to_rest(world, schedule)
            except promises.Broken as broken:
                replay = schedule if schedule.seed is None else f"drawn({schedule.seed})"
                return effects, account(f"play({replay})", broken, world.trace).replace(folder, "")
    return effects, None


def _disturb(world, schedule):
    work, repairs, over = schedule.work, [], False
    if schedule.rollback:
        _run(world, "first", work)
        work, world.effects = Work(undo_run=_FIRST), 0

    def strike(lasts, fault, machine):
        def mend():
            if mend in repairs:
                repairs.remove(mend)
                world.note(f"{fault.__name__} ends on {machine.name}")
                world.disturbed_at = world.time.now
                repair()

        if not over:
            world.note(f"FAULT {fault.__name__} on {machine.name}")
            world.disturbed_at, repair = world.time.now, fault(world, machine)
            repairs.append(mend)
            world.time.after(lasts, mend)

    # A fault at 0 has been there for a while when the run starts.
    for when, lasts, fault, number in schedule.faults:
        lasts += 0 if when else 40
        world.time.after(when and when + 40, lambda given=(lasts, fault, world.machines[number]): strike(*given))
    world.time.wait(40)
    world.crash_at = schedule.crash_at
    runs = {work.playbook(world, "one"): 0}
    runs.update({schedule.second[1].playbook(world, "two"): schedule.second[0]} if schedule.second else {})
    world.time.run(*(world.time.start(run, after=when) for run, when in runs.items()))
    if not (schedule.faults or schedule.crash_at or work.fatal or (schedule.second and schedule.members < 3)):
        for run in runs:
            promises.require(not run.failure, f"with nothing wrong, run {run.id} has failed")
    over, world.crash_at = True, None
    for mend in list(repairs):
        mend()
    return world.effects


def _come_to_rest(world, schedule):
    """The next run, without the fatal flag, makes all whole. It may first have to undo that flag, and fail."""
    works = [replace(schedule.work, fatal=()), *schedule.second[1:]]
    flags = {name: {k: v for work in works for k, v in work.flags.get(name, {}).items()} for name in COMPONENTS}
    renewed = tuple(name for work in works for name in work.renew)
    work, wanted = Work(renewed, flags), {name: (int(name in renewed), flags[name]) for name in COMPONENTS}
    if schedule.rollback:
        work, wanted = Work(undo_run=_FIRST), {name: (0, dict.fromkeys(flags[name])) for name in COMPONENTS}
    world.time.wait(100)
    failure = _run(world, "next", work)
    if failure and schedule.work.fatal:
        failure = _run(world, "again", work)
    promises.require(not failure, "the next run has failed")
    promises.at_rest(world, wanted)
    before = world.effects
    promises.require(not _run(world, "idle", work) and world.effects == before, "a run with nothing due has acted")


def _run(world, name, work):
    return work.playbook(world, name).run().failure


def account(replay, broken, trace):
    steps = [line for line in trace if " state/" not in line or "KILLED" in line]
    return "\n".join([f"Broken: {broken}", f"Replay it with {replay}", *steps[-30:]])
