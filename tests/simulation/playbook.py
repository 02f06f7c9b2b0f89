"""A stand-in for ansible-playbook. It runs a real operation through the real driver, on simulated hosts.

The loop here does what the task files of the role rollout do, under the strategy linear with one fork. A host's part in
a step is the real action plugin's. There is no templating and no secret to hide, and the world plays a user's tasks.

A killed controller ends the run on the spot. A lost host is an unreachable one, and the operation decides what follows.
"""

import contextlib
import functools
import itertools
import pickle
import tempfile
from pathlib import Path
from types import SimpleNamespace

import yaml
from ansible.errors import AnsibleConnectionFailure
from ansible_collections.day2.kubeadm.plugins.module_utils.config.secrets import Secrets
from ansible_collections.day2.kubeadm.plugins.plugin_utils import addresses
from ansible_collections.day2.kubeadm.plugins.plugin_utils.driver import teams
from ansible_collections.day2.kubeadm.plugins.plugin_utils.driver.catalog import OPERATIONS
from ansible_collections.day2.kubeadm.plugins.plugin_utils.driver.closing import closing_of
from ansible_collections.day2.kubeadm.plugins.plugin_utils.driver.driver import Driver, branches_for
from ansible_collections.day2.kubeadm.plugins.plugin_utils.driver.steps import AskPeers, Branches, UserTasks
from ansible_collections.day2.kubeadm.plugins.plugin_utils.inventory import Inventory
from ansible_collections.day2.kubeadm.plugins.plugin_utils.run_state import Identity, RunState
from ansible_collections.day2.kubeadm.plugins.plugin_utils.settings.base import Source
from ansible_collections.day2.kubeadm.plugins.plugin_utils.settings.variables import Variables
from ansible_collections.day2.kubeadm.plugins.plugin_utils.step_actions import StepAction

from . import modules
from .promises import require
from .world import Killed

DEFAULTS = yaml.safe_load((Path(__file__).parents[2] / "roles/preflight/defaults/main.yml").read_text())
KILLED = "its controller was killed"
_MEMBERS = {}


class Playbook:
    """One run. `variables` are for all hosts, and `host_variables` has more for some, by their names."""

    def __init__(self, world, name, operation, variables=(), host_variables=(), limit=()):
        self.world, self.operation = world, operation
        world.operations.append(operation)
        # Real ids sort by age too.
        self.id = f"{len(world.operations):02}-{name}"
        self.hosts = [each.name for each in limit or world.machines]
        self.state = MemoryState(world.folder)
        self.state.write(Identity(self.id))
        # What it has printed, and its summary if it has failed.
        self.lines, self.warnings, self.failure = [], [], None
        groups = {"etcd": world.members, "kube_control_plane": world.control_plane, "kube_node": world.workers}
        groups = {group: [each.name for each in machines] for group, machines in groups.items()}
        shared = {**DEFAULTS, "day2_restart_timeout": "40s", **dict(variables)}
        hostvars = {
            each.name: {**shared, "ansible_host": each.address, **dict(host_variables).get(each.name, {})}
            for each in world.machines
        }
        in_play = dict.fromkeys(("ansible_play_hosts", "ansible_play_hosts_all", "ansible_play_batch"), self.hosts)
        self.inventory = Inventory.of(groups)
        self.vars = {**in_play, "groups": groups, "hostvars": hostvars, "ansible_verbosity": 3}
        self._task_ids = (f"task {number}" for number in itertools.count())

    def run(self):
        """Run it to its end, and return it."""
        self.world.time.run(self.world.time.start(self))
        return self

    def __call__(self):
        try:
            self._start()
            self._take_steps()
            self._finish()
        except Killed:
            self.failure = KILLED
        self.world.note(f"{self.id} ends: {self.failure or 'ok'}")

    def _start(self):
        task_id = next(self._task_ids)
        for host in self.hosts:
            team = teams.Team(self.operation, self.inventory, self.hosts)
            teams.join(self.state, host, self.id, task_id, team, self.hosts)
            teams.note_settings(self.state, host, self._settings_of(Task(self, task_id, host)))

    def _settings_of(self, task):
        """Read a host's settings. Many runs have the same, so they are kept."""
        operation, given = OPERATIONS[self.operation], self.vars["hostvars"][task.host]
        key = repr((self.operation, task.host, self.inventory, given))
        if key not in _MEMBERS:
            source = Source(task.host, self.inventory, Variables(given.get), Secrets(), task.api_servers, given.get)
            operation.read_settings(source, operation.settings_by_tag)
            _MEMBERS[key] = teams.SettingsResult(source.earlier)
        return _MEMBERS[key]

    def _take_steps(self, branch=""):
        while True:
            task = Task(self, next(self._task_ids), self.hosts[0])
            driver = Driver(task, OPERATIONS, branch)
            position = driver.advance(task.task_id)
            if not position.step:
                return
            driver.announce(task.task_id)
            position.step = _stored(position.step)
            step, task_id, hosts = position.step, next(self._task_ids), driver.hosts()
            if isinstance(step, Branches):
                included = (name for host in hosts for name in branches_for(host, position, host == hosts[0]))
                for name in dict.fromkeys(included):
                    self._take_steps(name)
            elif isinstance(step, AskPeers):
                for host in filter(step.questions.__contains__, hosts):
                    for peer in step.questions[host].peers:
                        Task(self, task_id, host, peer).take_step(branch)
            else:
                for host in filter(step.work.__contains__, hosts):
                    if not isinstance(step, UserTasks) or self.world.run_user_tasks(self.world.by_name[host]):
                        Task(self, task_id, host).take_step(branch)

    def _finish(self):
        task = Task(self, next(self._task_ids), self.hosts[0])
        closing = closing_of(task, Driver(task, OPERATIONS))
        task.say(closing.lines)
        has_crashed = "met an unexpected" in " ".join(closing.lines)
        require(not has_crashed, "\n".join(["the operation has crashed", *self.lines]))
        self.failure = "\n".join(closing.lines) if closing.failures else None


class Task(StepAction):
    """One host's part in one task. It is the driver's `Controller` and `Link`."""

    task_id, inventory, check_mode, activity = "", None, False, None

    def __init__(self, playbook, task_id, host, delegate_to=None):
        self.playbook, self.task_id, self.host, self.play = playbook, task_id, host, playbook.id
        self.state, self.vars, self.inventory = playbook.state, playbook.vars, playbook.inventory
        self._task, self.redactor = SimpleNamespace(delegate_to=delegate_to), _NoSecrets()

    def api_servers(self):
        return addresses.other_api_servers(self, has_facts=True)[0]

    def say(self, lines):
        self.playbook.lines += lines

    def warn(self, message, verbatim=""):
        self.playbook.warnings.append(message)

    def run_module(self, name, args, variables):
        world = self.playbook.world
        result = modules.call(world, self.playbook.id, world.by_name[self.target], name.rpartition(".")[2], args)
        if result is None:
            raise AnsibleConnectionFailure("Failed to connect to the host via ssh")
        self.playbook.warnings += result.get("warnings", [])
        return result

    def boot_id(self):
        machine = self.playbook.world.by_name[self.target]
        return machine.boot_id if machine.up else ""

    def remote_folder(self):
        """The hosts share the controller's real disk, so the snapshots are in position without being sent."""
        return self.state.subfolder("snapshots")

    def send(self, paths):
        require(all(Path(each).is_file() for each in paths), f"the controller lacks one of {paths}")

    def forget_remote_folder(self):
        pass


class _NoSecrets:
    given = flags = ()

    def __bool__(self):
        return False

    def unsealed(self, data):
        return data

    redacted = shown = unsealed


class MemoryState(RunState):
    """The run's records, in memory.

    Pickling all of them would take a fifth of the simulation's time. So only the first of each kind is pickled here.
    Beside those, `Playbook` pickles every step, and the driver every report.
    """

    def __init__(self, parent):
        self._parent, self._records, self._kinds = parent, {}, set()

    @functools.cached_property
    def _folder(self):
        return Path(tempfile.mkdtemp(dir=self._parent))

    def find(self, kind, *key):
        return self._records.get((kind, key))

    def write(self, record, *key):
        self._records[type(record), key] = record if type(record) in self._kinds else _stored(record)
        self._kinds.add(type(record))

    @contextlib.contextmanager
    def held(self, kind, *key):
        record = self._records[kind, key] = self.read(kind, *key)
        yield record
        self.write(record, *key)


def _stored(record):
    return pickle.loads(pickle.dumps(record))
