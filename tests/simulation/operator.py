"""One playbook run: stage, survey, plan, and the turns. The feature here is one that the engine has never heard of."""

import functools
from dataclasses import dataclass, field

from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import ALL
from ansible_collections.day2.kubeadm.plugins.module_utils.config.flag_changes import differences, report
from ansible_collections.day2.kubeadm.plugins.module_utils.engine import staging
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.change import Change, DesiredConfig, Feature
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.host_plan import TurnRequest
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.rollout_options import RolloutOptions
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.turn import Turn
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.node.files import Write
from ansible_collections.day2.kubeadm.plugins.plugin_utils.roll.plan import plan_for
from greenlet import getcurrent

from . import promises
from .flags import AT_START, FATAL
from .machines import render
from .seams import SimulatedHost
from .world import Call, Killed


class Settings(Feature):
    name = "settings"

    def render(self, host, desired):
        component = host.components[desired.component]
        flags = {**component.flags, **{name: [value] for name, value in desired.wanted.items()}}
        writes = [Write(component.source, render(flags))] if flags != component.flags else []
        edits = report(component.flags, differences(component.flags, flags))
        return Change(desired.component, self.name, "wanted", writes, desired.component, edits)


@dataclass(frozen=True)
class SimulatedOptions(RolloutOptions):
    machine: object = None

    @functools.cached_property
    def host(self):
        return SimulatedHost(self.machine)


@dataclass(frozen=True)
class Work:
    # The components whose pair is due, and the flags that each is to get.
    renew: tuple = ()
    flags: dict = field(default_factory=dict)
    # The host and the component that also get a fatal flag. No host means all.
    fatal: tuple = ()
    fails: str = AT_START
    undo_run: str = ""


class Run:
    features = (Settings(),)

    def __init__(self, world, name, work):
        self.world, self.name, self.work = world, name, work
        self.failure = None
        # Those that only one host has staged, by its name.
        self.desired_configs = {}

    def __call__(self):
        try:
            self.play()
        except (Day2Error, OSError, Killed) as error:
            self.failure = str(error) or "its module died"
        self.world.note(f"{self.name} ends: {self.failure or 'ok'}")

    def play(self):
        self.roll()

    def surveyed(self):
        """As in a play, a host that is gone drops out."""
        return (each for each in self.world.machines if each.up)

    def roll(self):
        """A refusal or a failed turn stops all."""
        surveys = {each.name: self._on(each, self._stage_and_survey) for each in self.surveyed()}
        for turn in plan_for(surveys, [], may_revive=False).turns:
            self._on(next(each for each in self.world.machines if each.name == turn.host), self._turn)

    def _on(self, machine, module):
        call = getcurrent().call = Call(self.name, machine, dead=not machine.up)
        self.world.calls.append(call)
        try:
            self.world.sleep(0.1)
            return module(call)
        finally:
            call.dead = True
            self.world.calls.remove(call)

    def _stage_and_survey(self, call):
        host = SimulatedHost(call.machine).in_prospect()
        pairs = {name: each.pair for name, each in call.machine.services.items() if name in self.work.renew}
        due = {name: pair for name, pair in pairs.items() if host.read(pair[1]) != b"1"}
        if due:
            changes = [Change(name, "pairs", "due", [Write(path, b"1") for path in pair]) for name, pair in due.items()]
            staging.save(host.state, self.name, changes)
        return self._engine(call.machine, check_mode=True, survey=True).run()

    def _turn(self, call):
        services, turn = call.machine.services.values(), self._engine(call.machine)
        before = {each: (each.flags_on_disk(), each.pair_on_disk()) for each in services}
        alone = len(self.world.calls) == 1 and not any(b'"open"' in data for data in call.machine.disk.values())
        try:
            turn.run()
        except Day2Error as error:
            if error.result["rolled_back"] and alone:
                promises.after_undo(self.world, call, before)
            raise
        promises.after_good_turn(self.world, call, resumed=not alone)

    def _engine(self, machine, **options):
        desired_configs = [DesiredConfig(Settings.name, name, wanted) for name, wanted in self.work.flags.items()]
        desired_configs += self.desired_configs.get(machine.name, [])
        if self.work.fatal and self.work.fatal[0] in (machine.name, None):
            desired_configs.append(DesiredConfig(Settings.name, self.work.fatal[1], {FATAL: self.work.fails}))
        others = [each.address for each in self.world.control_plane if each is not machine]
        groups = {"etcd": self.world.members, "control_plane": self.world.control_plane}
        options["inventory_hosts"] = {group: [each.name for each in hosts] for group, hosts in groups.items()}
        options = SimulatedOptions(run_id=self.name, timeout="40s", api_servers=others, machine=machine, **options)
        request = TurnRequest(ALL, stages=[self.name], desired_configs=desired_configs, undo_run=self.work.undo_run)
        return Turn(options, request, self.features)
