"""Encryption keys after a restore, and under two operators. The world checks at each step that all can read all."""

from pathlib import Path

import pytest
from simulation import store
from simulation.flags import KEYS
from simulation.key_stories import cluster, file_with, split_between_two_rotations
from simulation.playbook import KILLED

ARCHIVES = {"from before encryption": None, "with another key": "then", "with another key of the same name": "key"}


def archive(name):
    return ARCHIVES[name] and file_with(ARCHIVES[name])


def assert_only(world, key):
    assert world.stored == {key} and world.keys_by_host == [[key, store.PLAIN]] * len(world.control_plane)


def cut_before(world, goal, effect, which=0):
    """Kill a run before a side effect. `which` is the number of like ones that it still has."""
    real, seen = world.effect, []

    def watch(what):
        if effect in what:
            seen.append(what)
            world.crash_at = world.effects + 1 if len(seen) == which + 1 else world.crash_at
        real(what)

    world.effect = watch
    assert world.encrypt("cut", goal) == KILLED
    world.effect = real
    world.mend()


@pytest.mark.parametrize("goal", ["enabled", "restored"])
def test_the_flag_is_recorded_whether_or_not_a_move_is_due(goal):
    with cluster(file_with("key")) as world:
        processes = [each.process for each in world.services]
        assert KEYS not in world.network.cluster_configuration
        assert not world.encrypt("one", goal)
        assert KEYS in world.network.cluster_configuration and all(each.alive for each in processes)


@pytest.mark.parametrize("name", ARCHIVES)
@pytest.mark.parametrize("goal", ["restored", "enabled"])
def test_restored_data_ends_under_todays_key_alone(name, goal):
    with cluster(file_with("key"), is_kubespray=True) as world:
        world.restore(archive(name))
        assert not world.encrypt("one", goal)
        assert_only(world, world.old)
        before = world.effects
        assert not world.encrypt("two", goal) and world.effects == before


@pytest.mark.parametrize("name", ["with another key", "with another key of the same name"])
def test_both_keys_stay_while_a_restored_object_cannot_be_rewritten(name):
    with cluster(file_with("key")) as world:
        then = archive(name)
        world.restore(then)
        world.network.frozen = ["untouched"]
        failure = world.encrypt("one", "restored")
        assert "kube-system/untouched" in failure and "run day2.kubeadm.encryption" in failure
        assert all(store.keys_in(then)[0] in keys for keys in world.keys_by_host)
        world.network.frozen = []
        assert not world.encrypt("two", "enabled")
        assert_only(world, world.old)


@pytest.mark.parametrize("effect", ["PUT of the Secret untouched", "write secrets_encryption", "remove state/restored"])
def test_encryption_finishes_what_a_restore_has_begun(effect):
    with cluster(file_with("key")) as world:
        world.restore(file_with("key"))
        cut_before(world, "restored", effect, which=int("PUT" not in effect))
        assert not world.encrypt("next", "enabled")
        assert_only(world, world.old)
        assert not [path for each in world.machines for path in each.disk if Path(path).name == "restored_keys.json"]


@pytest.mark.parametrize("goal", ["rotate", "restored"])
@pytest.mark.parametrize("older", [False, True], ids=["the old key", "an older key"])
@pytest.mark.parametrize("effect", ["write state/retired", "remove state/key_rotation"])
def test_a_retire_that_was_cut_short_rewrites_what_a_restore_has_brought_back(effect, older, goal):
    today = file_with("old")
    with cluster(today) as world:
        cut_before(world, "rotate", effect, which=1)
        world.restore(file_with("older") if older else today)
        assert not world.encrypt("next", goal)
        world.require_reached()


@pytest.mark.parametrize("delay", [0, 0.45, 1, 2, 20, 70])
@pytest.mark.parametrize("goal", ["enabled", "rotate"])
def test_of_two_runs_at_once_the_later_finishes(goal, delay):
    with cluster(file_with("old") if goal == "rotate" else None, goal=goal) as world:
        assert not world.overlap(goal, delay)[1]
        world.require_reached()


def test_a_run_that_is_displaced_names_the_other():
    with cluster(file_with("old")) as world:
        assert "another run (02-b) has taken the rotation of keys over" in world.overlap("rotate", 2)[0]


@pytest.mark.parametrize("effect", ["write state/rotation/", "write state/staged", "write secrets_encryption"])
def test_a_dead_runs_claim_holds_up_nobody(effect):
    with cluster(file_with("old")) as world:
        world.mend = lambda: None
        cut_before(world, "rotate", effect)
        assert not world.encrypt("next", "rotate")
        world.require_reached()


def test_hosts_with_different_new_keys_are_brought_together():
    with cluster(file_with("old")) as world:
        split_between_two_rotations(world)
        assert not world.encrypt("next", "rotate")
        world.require_reached()


def test_plain_data_in_an_archive_that_has_todays_file_is_rewritten():
    today = file_with("key")
    with cluster(today) as world:
        world.restore(today)
        world.network.secrets["untouched"] = store.PLAIN
        assert not world.encrypt("after", "restored")
        assert_only(world, world.old)
