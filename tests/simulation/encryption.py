"""The role encryption, while a client writes Secrets through every API server."""

from dataclasses import dataclass
from datetime import timedelta

from ansible_collections.day2.kubeadm.plugins.action import _next_key_move
from ansible_collections.day2.kubeadm.plugins.module_utils import turns
from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import APISERVER, SCHEDULER
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.change import DesiredConfig
from ansible_collections.day2.kubeadm.plugins.module_utils.features.key_rotation import claim, encryption, steps
from ansible_collections.day2.kubeadm.plugins.module_utils.features.key_rotation.kind import KeyRotation
from ansible_collections.day2.kubeadm.plugins.module_utils.features.key_rotation.names import ENCRYPTION

from . import store
from .flags import KEYS
from .operator import Run, Settings, Work
from .promises import require
from .roles import RoleRun, failure_of
from .stories import BEGINNING, Story, StoryWorld

FEATURES = (Settings(), *(each for each in turns.FEATURES if isinstance(each, KeyRotation)))


@dataclass(frozen=True)
class Encrypt(Story):
    goal: str = "enabled"
    # Its file has one key, of a fixed name.
    is_kubespray: bool = False

    def world_in(self, folder):
        return EncryptionWorld(folder, self)

    def unfold(self, world):
        failure = failure_of(EncryptionRun(world, "one", self.goal))
        require(self.cut_at or not failure, "with nothing wrong, the run has failed")
        world.mend()
        failure_of(Rollback(world, "back", Work(undo_run="one")))
        if failure:
            require(not failure_of(EncryptionRun(world, "next", self.goal)), "the next run has failed")
        world.require_reached()
        if not self.cut_at:
            before = world.effects
            failure = failure_of(EncryptionRun(world, "idle", self.goal.replace("rotate", "enabled")))
            require(not failure and world.effects == before, "a run with nothing due has acted")


class Rollback(Run):
    features = FEATURES


class EncryptionRun(RoleRun):
    features = FEATURES

    def __init__(self, world, name, goal):
        super().__init__(world, name)
        self.hosts, is_kubespray = world.control_plane, world.story.is_kubespray
        fixed = {"resources": ["secrets"], "algorithm": ""}
        self.next = {"wish": {"goal": goal, "is_kubespray": is_kubespray, **fixed}, "last": False}

    def play(self):
        self.record()
        while not self.next["last"]:
            self.made, self.moved, self.desired_configs = {}, {}, {}
            self.take("rollout", "key_move.yml")

    def observe(self):
        self.looks = self.on_all(self.hosts, lambda each: self._step("observe", each, desired=self.next["wish"]))

    def next_key_move(self):
        self.next = self.action(_next_key_move, kind=ENCRYPTION, wish=self.next["wish"], looks=self.looks, nodes={})

    def rewrite(self):
        if self.next["rewrites"]:
            self._step("rewrite", self.hosts[0], target=self.next["target"] or {})

    def create(self):
        for maker in (each for each in self.hosts if each.name == self.next["maker"]):
            self.made = self._step("create", maker, desired=self.next["wish"], receivers=self.next["receivers"])

    def move(self):
        def one(machine):
            return self._step("move", machine, target=target, sealed=self.made.get("sealed", {}).get(machine.name, ""))

        target = self.made.get("target", self.next["target"])
        self.moved = self.on_all([each for each in self.hosts if target and each.name in self.next["hosts"]], one)

    def static_pod_reconcile(self):
        flags = {host: each["apiserver_args"] for host, each in self.moved.items()}
        self.desired_configs = {
            host: [DesiredConfig(Settings.name, APISERVER, wanted)] for host, wanted in flags.items() if wanted
        }

    def roll(self):
        if self.next["hosts"]:
            super().roll()
            self.record()

    def surveyed(self):
        """The role has any_errors_fatal, so a host that is gone ends the run."""
        return self.world.machines

    def finalize(self):
        target = self.next["target"] or {}
        self.on_all(self.hosts if self.next["hosts"] else [], lambda each: self._step("finalize", each, target=target))

    def _step(self, step, machine, **given):
        return self.module(steps, machine, kind=ENCRYPTION, step=step, **given)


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
