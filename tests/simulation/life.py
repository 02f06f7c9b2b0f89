"""A cluster's life: a seeded sequence of operations, interruptions and other tools' work, judged after every step."""

import functools
import random
from dataclasses import dataclass, replace
from typing import NamedTuple

import hypothesis
from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import APISERVER, ETCD
from hypothesis import strategies

from .hosts import NEW, Hosts
from .life_world import OURS, LifeWorld
from .playbook import KILLED, Playbook
from .promises import require
from .restore import ARCHIVE

LENGTH = 20
# Each is a method of `Operator`.
PLAYBOOKS = (
    *("renew", "set_flag", "set_flag", "encrypt", "rotate", "decrypt", "back_up", "restore", "roll_back", "defragment"),
    *("rebuild_member", "maintain", "upgrade", "replace_host", "remove", "move_endpoint"),
)
OTHERS = ("timer", "kubeadm", "kubespray", "power_cut", "finish", "finish")
# What a playbook may say of a cluster that is well.
_REFUSALS = ("no key encrypts that could be rotated", "is not undone", "No host has backups of run", "Not restoring")


class Step(NamedTuple):
    act: str
    host: str = "cp1"
    # The side effect before which the run is killed, and the seconds after which a second operator sets a flag.
    cut_at: int = 0
    second_after: float = 0


@dataclass(frozen=True)
class Life(Hosts):
    steps: tuple = ()
    old: str = "1.34.0"
    new: str = "1.34.3"

    def world_in(self, folder):
        return LifeWorld(folder, self)

    def unfold(self, world):
        operator = Operator(world)
        require(operator.check_is_green(), "check is not green on a new cluster")
        for step in self.steps:
            operator.take(step)
        operator.take(Step("finish"))
        operator.take(Step("set_flag"))
        troubles = [*world.troubles(), *map(str, operator.unfinished)]
        require(not troubles, f"the life ends with {troubles}")

    def __str__(self):
        return f"life(*{list(self.steps)})"


def life(*steps):
    return Life(3, 0, operation="life", steps=steps)


def drawn(seed):
    draw = random.Random(seed)

    def step(act):
        cut_at = draw.randrange(1, draw.choice((15, 60, 200))) if draw.random() < 0.25 else 0
        return Step(act, draw.choice(("cp1", "cp2", "cp3")), cut_at, draw.randrange(1, 20) * (draw.random() < 0.1))

    steps = [step(draw.choice(PLAYBOOKS)) for _ in range(LENGTH)]
    for _ in range(LENGTH // 2):
        steps.insert(draw.randrange(len(steps)), step(draw.choice(OTHERS))._replace(cut_at=0, second_after=0))
    return life(*steps)


def shrunk(broken):
    """Return the shortest part of a life that still breaks the same promise. A step that draws 0 is left out."""
    promise = broken.tell()[1].partition("\n")[0][:30]

    def part(marks):
        return replace(broken, steps=tuple(step for step, mark in zip(broken.steps, marks, strict=True) if mark))

    @functools.cache
    def breaks(shorter):
        return (shorter.tell()[1] or "").startswith(promise)

    marks = strategies.tuples(*[strategies.sampled_from(range(30))] * len(broken.steps))
    try:
        return part(hypothesis.find(marks, lambda each: breaks(part(each))))
    except hypothesis.errors.NoSuchExample:
        return broken


class Operator:
    """Takes the steps. While a run is unfinished, any other may be refused. Otherwise only for a known reason."""

    def __init__(self, world):
        self.world, self.step, self.flag = world, None, 0
        # The playbooks that have been cut short or refused, each with its variables.
        self.unfinished = []
        # The latest run that has set the flag on a cluster at rest, and the values that may be left after its rollback.
        self.undoable, self.has_moved = None, False

    def take(self, step):
        world, self.step = self.world, step
        world.note(f"STEP {step}")
        getattr(self, step.act)(world.by_name[step.host])
        world.time.wait(100)
        troubles = list(world.troubles())
        require(not (troubles and self.check_is_green()), f"check is green, though {troubles}")
        if not any(name == "restore" for name, _ in self.unfinished):
            world.require_records_work()
            require(not self.has_moved or NEW in str(world.network.cluster_info), "cluster-info has the old endpoint")
        require(self.unfinished or not troubles, f"no run is unfinished, and {troubles}")

    def check_is_green(self):
        return not Playbook(self.world, "check", "check", {"day2_fail_on": ["unhealthy", "drift"]}).run().failure

    def play(self, name, **variables):
        world, step = self.world, self.step
        run, second = Playbook(world, name, name, variables), []
        if step.second_after and name not in ("restore", "rollback"):
            self.undoable, wanted = None, self._next_flag()
            second = [Playbook(world, "second", "control_plane", wanted)]
        is_at_rest = not self.unfinished and not second
        world.crash_at = world.effects + step.cut_at if step.cut_at else None
        world.time.run(world.time.start(run), *(world.time.start(each, after=step.second_after) for each in second))
        world.crash_at, self.step = None, step._replace(cut_at=0, second_after=0)
        self.unfinished += [("control_plane", wanted) for each in second if each.failure]
        is_refused = run.failure and any(text in run.failure for text in _REFUSALS)
        require(not is_at_rest or run.failure in (None, KILLED) or is_refused, f"{name} has failed: {run.failure}")
        if run.failure and not is_refused:
            self.unfinished.append((name, variables))
        return run

    def finish(self, _):
        """Run each unfinished playbook again. One may wait for another, but all must get done."""
        while self.unfinished:
            waiting, self.unfinished = self.unfinished, []
            failures = []
            for name, variables in waiting:
                failure = Playbook(self.world, name, name, variables).run().failure
                self.world.time.wait(100)
                if failure and not any(text in failure for text in _REFUSALS):
                    self.unfinished.append((name, variables))
                    failures.append(failure)
            require(len(self.unfinished) < len(waiting), f"no run can be finished: {failures}")

    def renew(self, _):
        self._age()
        self.play("renew", day2_cert_names=[ETCD, APISERVER])

    def set_flag(self, _):
        before, is_at_rest = self._flags(), not (self.unfinished or self.step.second_after)
        run = self.play("control_plane", **self._next_flag())
        self.undoable = (run.id, {*before, str(self.flag)}) if is_at_rest and not run.failure else None

    def roll_back(self, host):
        """Undo the latest change of the flag. If there is none to undo, make one first."""
        if not self.undoable and not self.unfinished:
            step, self.step = self.step, Step("set_flag")
            self.set_flag(host)
            self.step = step
        if self.undoable and not self.unfinished:
            (run, values), self.undoable = self.undoable, None
            values |= self._flags()
            self.play("rollback", day2_rollback_run=run)
            require(self._flags() <= values, "a rollback has undone an unrelated run")

    def encrypt(self, _):
        self.play("encryption", day2_encryption="enabled")

    def rotate(self, _):
        self.play("encryption", day2_encryption="rotate")

    def decrypt(self, _):
        self.play("encryption", day2_encryption="disabled")

    def back_up(self, _):
        if not list(self.world.troubles()):
            self.world.network.secrets.pop("after-the-backup", None)
            self.world.back_up()
            self.world.network.write(self.world.members[0], "after-the-backup")

    def restore(self, _):
        if self.world.archive and not self.unfinished:
            run = self.play("restore", **ARCHIVE, day2_restore_confirm=True, day2_force_restore=True)
            require(
                run.failure or "after-the-backup" not in self.world.network.secrets, "a restore has skipped its data"
            )
            self.unfinished = [
                (name, {**variables, "day2_force_restore": False}) for name, variables in self.unfinished
            ]

    def defragment(self, _):
        self.play("defrag", day2_force_defrag=True)

    def rebuild_member(self, host):
        self.play("replace_member", day2_member=host.name, day2_force_replace=True)

    def maintain(self, _):
        self.play("maintain", day2_reboot="always", day2_reboot_timeout="100s")

    def upgrade(self, _):
        self.play("upgrade", day2_kubernetes_version=self.world.story.new)

    def replace_host(self, host):
        if not list(self.world.troubles()):
            self.world.destroy(host)
            self.world.reinstall(host)
            self.play("join")

    def remove(self, host):
        if not self.unfinished:
            self.play("remove", day2_remove_hosts=[host.name])
            self.finish(host)
            self.play("join")

    def move_endpoint(self, _):
        self.has_moved |= not self.play("endpoint", day2_control_plane_endpoint=NEW).failure

    def timer(self, host):
        self._age([host])
        Playbook(self.world, "timer", "renew", {"day2_cert_names": [ETCD, APISERVER]}, limit=[host]).run()

    def kubeadm(self, host):
        """As `kubeadm upgrade node` does. After a restore that was cut short, its message forbids that."""
        if not list(self.world.troubles()) and not any(name == "restore" for name, _ in self.unfinished):
            self.world.rewrite_manifest(host)
            host.services[APISERVER].follow_manifest()
            self.undoable = None

    def kubespray(self, _):
        """It writes the records from its inventory, which lacks our flag, and then all manifests from those."""
        if not self.unfinished:
            flags = self.world.network.recorded_flags.items()
            self.world.network.record(apiServer={"extraArgs": [{"name": k, "value": v} for k, v in flags if k != OURS]})
            for host in self.world.members:
                self.kubeadm(host)
                self.world.time.wait(100)

    def power_cut(self, host):
        host.lose()
        self.world.time.wait(30)
        host.boot()

    def _next_flag(self):
        self.flag += 1
        return {"day2_apiserver_extra_args": {OURS: str(self.flag)}, "day2_required_flags": False}

    def _flags(self):
        return {each.services[APISERVER].flags_on_disk().get(OURS, [""])[0] for each in self.world.members}

    def _age(self, hosts=()):
        """Make the certificates due that have been renewed. That is as if they had been loaded long ago."""
        for machine in hosts or self.world.members:
            for service in (machine.services[name] for name in (ETCD, APISERVER)):
                if service.is_current and not self.unfinished:
                    machine.disk.update(dict.fromkeys(service.pair, b"0"))
                    service.process.loaded = service.pair_on_disk()
                    machine.disk.pop(f"{machine.folder}/state/loaded.json", None)
