"""Encryption keys around a restore, and under two operators at once. Values are encrypted for real, with aesgcm."""

import base64
import contextlib
import json
import os
import tempfile

import yaml
from ansible import constants
from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import APISERVER
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.change import writes_of
from ansible_collections.day2.kubeadm.plugins.module_utils.features.restore import keys
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from . import store
from .encryption import Encrypt, EncryptionRun, EncryptionWorld
from .machines import shadow
from .roles import RoleRun, failure_of
from .schedules import SCRATCH
from .seams import SimulatedHost, simulated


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

    def encrypt(self, name, goal):
        """Run the role, and return why it failed."""
        return failure_of(EncryptionRun(self, name, goal))

    def overlap(self, goal, delay):
        """Start a run, and another after `delay` seconds. Return why each failed."""
        runs, folder = [EncryptionRun(self, name, goal) for name in "ab"], constants.DEFAULT_LOCAL_TMP
        try:
            self.time.run(self.time.start(runs[0]), self.time.start(runs[1], after=delay))
        finally:
            constants.DEFAULT_LOCAL_TMP = folder
        return [run.failure for run in runs]

    def restore(self, then):
        """Bring back a Secret that was written under the file `then`, with the keys that a restore gives the hosts."""
        assert not failure_of(_RestoredKeys(self, then))
        self.network.secrets["untouched"] = store.keys_in(then)[0]

    @property
    def stored(self):
        return set(self.network.secrets.values())

    @property
    def keys_by_host(self):
        """Those that each API server runs with."""
        return [store.keys_in(each.services[APISERVER].process.keys) for each in self.control_plane]


class _RestoredKeys(RoleRun):
    def __init__(self, world, then):
        super().__init__(world, "restore")
        self.theirs = {"signer": "", **({"encryption": base64.b64encode(then).decode()} if then else {})}

    def play(self):
        for machine in self.world.control_plane:
            self._on(machine, self._give)

    def _give(self, call):
        for write in writes_of(keys.needed(SimulatedHost(call.machine).in_prospect(), self.theirs, "")):
            call.machine.put(write.path, write.content)
        self.world.sleep(1)
        call.machine.services[APISERVER].begin_with({})


@contextlib.contextmanager
def cluster(today, hosts=3, **story):
    with tempfile.TemporaryDirectory(prefix="day2-simulation-", dir=SCRATCH) as folder:
        world = KeysWorld(folder, Encrypt(hosts, 0, **{"goal": "rotate", **story}), today)
        with simulated(world, world.stand_ins()):
            yield world


def split_between_two_rotations(world):
    """Leave each host at the stage trust with a key of its own, as two runs of release 1.1.0 could."""

    class Lone(EncryptionRun):
        def play(self):
            self.next.update(maker=self.only.name, receivers={}, hosts=[self.only.name], target=None)
            self.create()
            self.move()
            self.roll()

    for machine in world.control_plane:
        run = Lone(world, f"alone-{machine.name}", "rotate")
        run.only = machine
        assert not failure_of(run)
    notes = (json.loads(each.disk[f"{each.folder}/state/key_rotation.json"]) for each in world.control_plane)
    assert len({note["encryption"]["new"] for note in notes}) == len(world.control_plane)
