"""The operation encryption, while a client writes Secrets through every API server."""

from dataclasses import dataclass
from datetime import timedelta

from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import APISERVER, SCHEDULER
from ansible_collections.day2.kubeadm.plugins.module_utils.features.key_rotation import claim, encryption

from . import store
from .flags import KEYS
from .playbook import Playbook
from .promises import require
from .stories import BEGINNING, Story, StoryWorld


@dataclass(frozen=True)
class Encrypt(Story):
    goal: str = "enabled"
    # Its file has one key, of a fixed name.
    is_kubespray: bool = False

    def world_in(self, folder):
        return EncryptionWorld(folder, self)

    def unfold(self, world):
        first = world.playbook("one", self.goal).run()
        failure = first.failure
        require(self.cut_at or not failure, "with nothing wrong, the run has failed")
        world.mend()
        Playbook(world, "back", "rollback", {"day2_rollback_run": first.id}).run()
        if failure:
            require(not world.playbook("next", self.goal).run().failure, "the next run has failed")
        world.require_reached()
        if not self.cut_at:
            before = world.effects
            failure = world.playbook("idle", self.goal.replace("rotate", "enabled")).run().failure
            require(not failure and world.effects == before, "a run with nothing due has acted")


class EncryptionWorld(StoryWorld):
    network_class = store.StoringNetwork

    def __init__(self, folder, story):
        super().__init__(folder, story)
        self.network = self.network_class(self)
        data = None if story.goal == "enabled" else store.file_with("key" if story.is_kubespray else "old", "b2xk")
        self.old = store.keys_in(data)[0]
        for machine in self.control_plane:
            store.install(machine, data)
            del machine.services[SCHEDULER]
        self.network.write(self.control_plane[0], "untouched")

    def playbook(self, name, goal):
        return Playbook(self, name, "encryption", {"day2_encryption": goal}, self.host_variables())

    def host_variables(self):
        """Kubespray's inventory names the file and the algorithm that the hosts have. No balancer needs a pause."""
        if not self.story.is_kubespray:
            return {}
        algorithm = self.old.prefix.split(":")[2] if self.old.prefix else "secretbox"
        shared = {"kube_encrypt_secret_data": True, "kube_encryption_algorithm": algorithm, "day2_turn_pause": "0"}
        return {each.name: {**shared, "kube_cert_dir": each.folder} for each in self.machines}

    def stand_ins(self):
        clock = {"utc_now": lambda: BEGINNING + timedelta(seconds=self.time.now)}
        return {encryption: clock, claim: clock}

    def effect(self, what):
        self._write_and_read()
        super().effect(what)

    def has_started(self, process):
        self._write_and_read()

    def require_reached(self):
        goal, apis = self.story.goal, [each.services[APISERVER] for each in self.control_plane]
        self._write_and_read()
        stored, *others = set(self.network.secrets.values())
        require("untouched" in self.network.secrets and not others, "etcd holds Secrets with several keys")
        require(stored != self.old and (stored == store.PLAIN) == (goal == "disabled"), f"etcd ends with {stored}")
        require(KEYS in self.network.cluster_configuration, "kubeadm-config lacks the flag")
        if self.story.is_kubespray:
            require(
                stored.prefix.endswith(":key:") and stored.secret != self.old.secret, "Kubespray would lose the key"
            )
        for api in apis:
            require(api.listens and api.is_current, f"{api} does not run what is on disk")
            require(set(store.keys_in(api.process.keys)) == {stored, store.PLAIN}, f"{api} still has another key")
            require(f"{api.machine.folder}/state/key_rotation.json" not in api.machine.disk, "the rotation goes on")

    def _write_and_read(self):
        """What is on disk must serve too: the API server may start again at any moment."""
        apis = [each.services[APISERVER] for each in self.control_plane]
        for api in (each for each in apis if each.process.alive):
            self.network.write(api.machine, f"through-{api.machine.name}")
        is_encrypted_anew = self.old == store.PLAIN and set(self.network.secrets.values()) != {store.PLAIN}
        require(not is_encrypted_anew or KEYS in self.network.cluster_configuration, "an upgrade would drop the flag")
        for api in apis:
            for data in (api.keys_on_disk(), *([api.process.keys] if api.process.alive else [])):
                lost = [name for name, key in self.network.secrets.items() if key not in store.keys_in(data)]
                require(not lost, f"{api} cannot read the Secret {', '.join(lost)}")
