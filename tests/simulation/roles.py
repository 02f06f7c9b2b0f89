"""A run that takes its steps in the order of a role's task files, through the real modules' and actions' code."""

import functools
import json
import tempfile
from pathlib import Path
from types import SimpleNamespace

import yaml
from ansible import constants
from ansible_collections.day2.kubeadm.plugins.module_utils import recording
from ansible_collections.day2.kubeadm.plugins.module_utils.records import record
from ansible_collections.day2.kubeadm.plugins.plugin_utils.run_folder import shared_note

from .operator import Run, Work
from .seams import SimulatedHost
from .world import Killed

ROLES = Path(__file__).parents[2] / "roles"
_OURS, _BUILT_IN = "day2.kubeadm.", "ansible.builtin."


@functools.cache
def steps_in(role, file):
    """Each is a module's `step`, or else the name of a module, a role or a roll. Conditions are not read."""
    return list(_steps(role, yaml.safe_load((ROLES / role / "tasks" / file).read_text())))


def _steps(role, tasks):
    for task in tasks:
        module = next((name for name in task if name.startswith((_OURS, _BUILT_IN))), "")
        given = task.get(module)
        if "block" in task:
            yield from _steps(role, task["block"])
        elif module.endswith(".include_tasks"):
            yield from task["loop"]
        elif module.endswith(".import_tasks"):
            yield from ["roll"] if given == "run.yml" else steps_in(role, given)
        elif module.endswith(".import_role"):
            yield given["name"].removeprefix(_OURS)
        else:
            yield given.get("step") or module.removeprefix(_OURS).lstrip("_")


class RoleRun(Run):
    """It has a method for each step, so that a step that it does not know is an error."""

    def __init__(self, world, name):
        super().__init__(world, name, Work())

    def __call__(self):
        """Its notes on the controller go with it."""
        before, constants.DEFAULT_LOCAL_TMP = constants.DEFAULT_LOCAL_TMP, tempfile.mkdtemp(dir=self.world.folder)
        try:
            with shared_note("run") as note:
                note["id"] = self.name
            super().__call__()
        finally:
            constants.DEFAULT_LOCAL_TMP = before

    def take(self, role, file):
        for step in steps_in(role, file):
            getattr(self, step)()

    def module(self, steps, machine, **given):
        def main(call):
            options = record(steps.Options, {"run_id": self.name, "stage_id": self.name, "timeout": "40s", **given})
            vars(options)["host"] = SimulatedHost(machine)
            return json.loads(json.dumps(steps.run(options)))

        return self._on(machine, main)

    def record(self):
        """The tasks of rollout's record.yml."""
        hosts = self.world.control_plane
        reports = self.on_all(hosts, lambda each: self.module(recording, each, step="compare"))
        usable = [each for each in hosts if not reports[each.name].get("api_error")]
        if not all(reports[each.name]["in_order"] for each in usable):
            self.module(recording, usable[0], step="record", hosts=[each["host_settings"] for each in reports.values()])

    def on_all(self, machines, task):
        """The answers by host. If one is lost, the others end the step. If the run is killed, they never begin."""
        answers = {}
        for machine in machines:
            try:
                answers[machine.name] = task(machine)
            except Killed:
                if machine.up:
                    raise
        if len(answers) < len(machines):
            raise Killed
        return answers

    def action(self, plugin, **args):
        world, action = self.world, object.__new__(plugin.ActionModule)
        groups = {"etcd": world.members, "kube_control_plane": world.control_plane}
        action.vars = {"groups": {group: [each.name for each in machines] for group, machines in groups.items()}}
        action.play, action._task = self.name, SimpleNamespace(check_mode=False)
        action.say = action.warn = lambda said, *_: list(said)
        return json.loads(json.dumps(action.act(args)))


def failure_of(run):
    run.world.time.run(run.world.time.start(run))
    return run.failure
