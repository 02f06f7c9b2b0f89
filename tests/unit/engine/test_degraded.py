"""A cluster that has lost a voter has no spare by accident, so day2_allow_downtime=auto does not cover it."""

from dataclasses import replace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils import turns
from simulation import modules
from simulation.network import Network
from simulation.operator import Work
from simulation.seams import simulated
from simulation.world import World


class HalfReplaced(Network):
    """replace_member was cut short on the last host, whose member is `gone` or a `learner`."""

    def __init__(self, world, left_as):
        super().__init__(world)
        self.last, self.left_as = world.members[-1], left_as
        self.last.services["etcd"].broken = True
        self.last.services["etcd"].fail()

    def _etcd(self, member, path, body):
        status, answer = super()._etcd(member, path, body)
        if path == "cluster/member/list":
            *voters, last = answer["members"]
            answer = {"members": voters + [{**last, "isLearner": True}] * (self.left_as == "learner")}
        return status, answer


def on_first_host(world, component):
    return Work((component,)).playbook(world, "one", limit=world.machines[:1]).run()


def renew(world, component):
    """The failure, and whether the first host's process was left alone."""
    process = world.machines[0].services[component].process
    return on_first_host(world, component).failure, process.alive


@pytest.mark.parametrize("apart", [0, 2], ids=["stacked", "under systemd"])
@pytest.mark.parametrize(
    ("left_as", "says"), [("gone", "the inventory has 3 hosts for etcd"), ("learner", "3 is only a learner")]
)
def test_neither_of_two_voters_is_restarted(tmp_path, apart, left_as, says):
    world = World(str(tmp_path), 3, apart, drains=False)
    world.network = HalfReplaced(world, left_as)
    with simulated(world):
        failure, is_untouched = renew(world, "etcd")
    assert is_untouched and says in failure and "replace_member" in failure and "Nothing was changed" in failure


@pytest.mark.parametrize("left_as", ["gone", "learner"])
def test_four_voters_of_five_still_have_a_spare(tmp_path, left_as):
    world = World(str(tmp_path), 5, 0, drains=False)
    world.network = HalfReplaced(world, left_as)
    with simulated(world):
        assert renew(world, "etcd") == (None, False)


@pytest.mark.parametrize("members", [1, 2])
def test_a_cluster_that_is_small_by_design_is_rolled(tmp_path, members):
    world = World(str(tmp_path), members, 0, drains=False)
    with simulated(world):
        assert renew(world, "etcd") == (None, False)


class Forbidding(Network):
    """The API servers work, but refuse to list anything whose path has `word`."""

    word = "/nodes"

    def _api(self, machine, method, path, body):
        return (403, {"message": "forbidden"}) if self.word in path else super()._api(machine, method, path, body)


def without_inventory(options):
    """As a module that is called by itself."""
    return modules.judged_turn(replace(options, api_servers=(), inventory_hosts={}))


def test_an_api_server_is_not_taken_for_the_only_one_because_the_list_failed(tmp_path, monkeypatch):
    monkeypatch.setitem(modules.PUBLIC, "component_restart", (turns.Options, without_inventory))
    world = World(str(tmp_path), 3, 0, drains=False)
    world.network = Forbidding(world)
    with simulated(world):
        failure, is_untouched = renew(world, "kube-apiserver")
    assert is_untouched and "the other API servers cannot be listed" in failure and "forbidden" in failure


def test_the_inventory_can_say_that_it_is_the_only_one(tmp_path):
    world = World(str(tmp_path), 1, 0, drains=False)
    world.network = Forbidding(world)
    with simulated(world):
        assert renew(world, "kube-apiserver") == (None, False)


@pytest.mark.parametrize(
    ("word", "says"),
    [
        ("/apiservices", "the smoke test api-services"),
        ("limit=5&", "the smoke test kubelet-workers"),
        ("/leases/", "kube-scheduler's lease cannot be read"),
    ],
)
def test_a_check_that_could_not_be_made_is_named(tmp_path, word, says):
    world = World(str(tmp_path), 3, 0, drains=False)
    world.network = Forbidding(world)
    world.network.word = word
    process = world.machines[0].services["kube-apiserver"].process
    with simulated(world):
        run = on_first_host(world, "kube-apiserver")
    assert not run.failure and not process.alive
    assert [each for each in run.warnings if says in each and "forbidden" in each]
