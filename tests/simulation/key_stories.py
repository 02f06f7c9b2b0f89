"""Encryption keys around a restore, and under two operators at once. Values are encrypted for real, with aesgcm."""

import base64
import contextlib
import json
import os
import tempfile

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import APISERVER
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.change import writes_of
from ansible_collections.day2.kubeadm.plugins.module_utils.features.key_rotation.names import ENCRYPTION, RESTORED
from ansible_collections.day2.kubeadm.plugins.module_utils.features.restore import keys, observe
from ansible_collections.day2.kubeadm.plugins.plugin_utils.operations import encryption, restore
from ansible_collections.day2.kubeadm.plugins.plugin_utils.phases import keys as key_moves
from ansible_collections.day2.kubeadm.plugins.plugin_utils.restore.decision import Decision
from ansible_collections.day2.kubeadm.plugins.plugin_utils.rotation.machine import Move
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from greenlet import getcurrent

from . import store
from .encryption import Encrypt, EncryptionWorld
from .machines import shadow
from .playbook import Playbook
from .restore import ARCHIVE
from .schedules import SCRATCH
from .seams import SimulatedHost, simulated
from .world import Call


def file_with(name):
    """With a new key."""
    key = {"name": name, "secret": base64.b64encode(os.urandom(32)).decode()}
    rule = {"resources": ["secrets"], "providers": [{"aesgcm": {"keys": [key]}}, {"identity": {}}]}
    return yaml.safe_dump({"kind": "EncryptionConfiguration", "resources": [rule]}).encode()


class EncryptingNetwork(store.StoringNetwork):
    # The Secrets whose update a webhook refuses.
    frozen = ()

    def _store(self, path, body):
        answer = super()._store(path, body)
        for entry in answer.get("kvs", []) if "range_end" in body else ():
            where = base64.b64decode(entry["key"])
            key = self.secrets[where.decode().removeprefix(store.SECRETS)]
            if ":aesgcm:" in key.prefix:
                nonce = os.urandom(12)
                sealed = AESGCM(base64.b64decode(key.secret)).encrypt(nonce, b"k8s\0...", where)
                entry["value"] = base64.b64encode(key.prefix.encode() + nonce + sealed).decode()
        return answer

    def _api(self, machine, method, path, body):
        if method == "PUT" and path.rpartition("/")[2] in self.frozen:
            return 403, {"message": "a webhook denies it"}
        return super()._api(machine, method, path, body)


class KeysWorld(EncryptionWorld):
    network_class = EncryptingNetwork

    def __init__(self, folder, story, today):
        super().__init__(folder, story)
        self.old = store.keys_in(today)[0]
        for machine in self.control_plane:
            store.install(machine, today)
            shadow(f"{machine.folder}/state/restored_keys.json")
        self.network.write(self.control_plane[0], "untouched")

    def stand_ins(self):
        """To the operation restore, the swap of the data is done. So only its last stage is left."""
        is_swapped = {restore: {"decide": lambda *_: Decision([], None)}, observe: {"main_cas": lambda host: {}}}
        return {**super().stand_ins(), **is_swapped}

    def encrypt(self, name, goal):
        """Run encryption, or for the goal `restored` the end of a restore. Return why it failed."""
        if goal == RESTORED:
            return Playbook(self, name, "restore", ARCHIVE, self.host_variables()).run().failure
        return self.playbook(name, goal).run().failure

    def overlap(self, goal, delay):
        """Start a run, and another after `delay` seconds. Return why each failed."""
        runs = [self.playbook(name, goal) for name in "ab"]
        self.time.run(self.time.start(runs[0]), self.time.start(runs[1], after=delay))
        return [run.failure for run in runs]

    def restore(self, then):
        """Bring back a Secret that was written under the file `then`, with the keys that a restore gives the hosts."""
        self.time.run(self.time.start(lambda: self._give_keys(then)))
        self.network.secrets["untouched"] = store.keys_in(then)[0]

    def _give_keys(self, then):
        theirs = {"signer": "", **({"encryption": base64.b64encode(then).decode()} if then else {})}
        for machine in self.control_plane:
            getcurrent().call = Call("restore", machine)
            for write in writes_of(keys.needed(SimulatedHost(machine).as_it_will_be(), theirs, "")):
                machine.put(write.path, write.content)
            self.sleep(1)
            machine.services[APISERVER].begin_with({})

    @property
    def stored(self):
        return set(self.network.secrets.values())

    @property
    def keys_by_host(self):
        """Those that each API server runs with."""
        return [store.keys_in(each.services[APISERVER].process.keys) for each in self.control_plane]


@contextlib.contextmanager
def cluster(today, hosts=3, **story):
    with tempfile.TemporaryDirectory(prefix="day2-simulation-", dir=SCRATCH) as folder:
        world = KeysWorld(folder, Encrypt(hosts, 0, **{"goal": "rotate", **story}), today)
        with simulated(world, world.stand_ins()):
            yield world


def split_between_two_rotations(world):
    """Leave each host at the stage trust with a key of its own, as two runs of release 1.1.0 could."""

    def trust_alone(run, settings):
        key = key_moves.Key(ENCRYPTION, {host: each.options() for host, each in settings.items()})
        key_moves.carry_out(run, key, Move(run.hosts, maker=run.hosts[0]))
        return ["trust"]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encryption, "reach_goal", trust_alone)
        for machine in world.control_plane:
            run = Playbook(world, "alone", "encryption", {"day2_encryption": "rotate"}, limit=[machine]).run()
            assert not run.failure
    notes = (json.loads(each.disk[f"{each.folder}/state/key_rotation.json"]) for each in world.control_plane)
    assert len({note["encryption"]["new"] for note in notes}) == len(world.control_plane)
