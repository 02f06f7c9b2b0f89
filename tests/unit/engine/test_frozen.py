"""What a turn freezes is released when the turn dies, and the next run sees what is left."""

import pytest
from simulation.operator import Work
from simulation.seams import simulated
from simulation.world import World

FLAGS = Work(flags={"kube-apiserver": {"v": "2"}, "kube-scheduler": {"v": "2"}})


def frozen(world):
    return [each.name for each in world.services if each.process.alive and each.process.frozen]


def finish(world, name, work):
    return work.playbook(world, name).run().failure


def test_nothing_is_frozen_15_seconds_after_a_turn_has_died(tmp_path):
    seen, cut = set(), 0
    while True:
        cut += 1
        world = World(str(tmp_path / str(cut)), 2, 0, drains=False)
        # The other host leads, so that the first one's scheduler is also frozen to be tried as the leader.
        world.network.lease_holder = world.machines[cut % 2].services["kube-scheduler"].process
        world.crash_at = cut // 2 + 1
        with simulated(world):
            if not finish(world, "one", FLAGS):
                break
            seen.add(tuple(frozen(world)))
            world.time.wait(15)
            assert not frozen(world), "\n".join(world.trace[-10:])
    assert seen >= {("kube-scheduler",), ("kube-apiserver",), ("kube-apiserver", "kube-scheduler")}


@pytest.mark.parametrize("names", [["kube-scheduler"], ["kube-apiserver"], ["kube-apiserver", "kube-scheduler"]])
def test_a_run_with_nothing_due_restarts_what_is_frozen_although_no_journal_is_open(tmp_path, names):
    world = World(str(tmp_path), 3, 0, drains=False)
    for name in names:
        world.machines[1].services[name].process.frozen = True
    with simulated(world):
        assert not finish(world, "next", Work())
    assert not frozen(world) and all(each.listens for each in world.services)
