"""An undo never takes away a key that the API server has written with, however late it wrote."""

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils import renewal
from ansible_collections.day2.kubeadm.plugins.module_utils.engine import staging
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.change import Change
from ansible_collections.day2.kubeadm.plugins.module_utils.node.files import Write
from simulation import modules, store
from simulation.flags import LATER
from simulation.operator import Work
from simulation.playbook import KILLED
from simulation.seams import simulated
from simulation.world import World

OLD = store.file_with("old", "b2xk")
NEW = OLD.replace(b'"keys": [', b'"keys": [{"name": "new", "secret": "bmV3"},')


def stage_new_key(options):
    """Give the only API server a new key to write with."""
    change = Change("keys", "files", "wanted", [Write(f"{options.host.machine.folder}/{store.FILE}", NEW)])
    staging.save(options.host.state, options.stage_name, [change])
    return {**modules.stage_pairs(options), "changed": True, "staged": ["keys"]}


class Busy(World):
    """A client writes a Secret at the last moment at which the API server with the new key takes it."""

    writes = True

    def effect(self, what):
        machine = self.machines[0]
        api = machine.services["kube-apiserver"]
        if self.writes and what == "SIGTERM to kube-apiserver" and api.process.keys == NEW:
            self.network.write(machine, "late")
        super().effect(what)


def world_in(folder):
    world = Busy(str(folder), 1, 0, drains=False)
    world.network = store.StoringNetwork(world)
    store.install(world.machines[0], OLD)
    return world, world.machines[0].services["kube-apiserver"]


def failure_of_new_key(world):
    """The new key comes with a flag that fails a smoke test."""
    work = Work(fatal=("cp1", "kube-apiserver"), fails=LATER)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(modules.PUBLIC, "cert_renew", (renewal.Options, stage_new_key))
        return work.playbook(world, "one", "reconcile").run().failure


def test_the_change_stays_if_a_secret_is_written_just_before_the_api_server_stops(tmp_path):
    world, api = world_in(tmp_path)
    with simulated(world):
        failure = failure_of_new_key(world)
    assert "The change stays on cp1" in failure and "kube-system/late" in failure
    assert api.listens and not api.process.frozen and api.process.keys == api.keys_on_disk() == NEW


def test_with_no_such_write_it_goes_back(tmp_path):
    world, api = world_in(tmp_path)
    world.writes = False
    with simulated(world):
        failure = failure_of_new_key(world)
    assert "The change was rolled back, and cp1 is healthy again" in failure
    assert api.listens and api.process.keys == api.keys_on_disk() == OLD


def test_an_undo_that_is_cut_short_keeps_a_key_that_was_used_before_the_next_run(tmp_path):
    cut, kept = 0, 0
    while True:
        cut += 1
        world, api = world_in(tmp_path / str(cut))
        world.writes, world.crash_at = False, cut
        with simulated(world):
            if failure_of_new_key(world) != KILLED:
                break
            world.time.wait(100)
            world.network.write(world.machines[0], "between")
            Work().playbook(world, "next").run()
            world.time.wait(100)
        kept += api.keys_on_disk() == NEW
        assert world.network.secrets["between"] in store.keys_in(api.keys_on_disk()), "\n".join(world.trace[-30:])
    assert kept
