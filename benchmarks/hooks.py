"""How the controller's work grows with the workers, in a roll with day2_before_turn and day2_after_turn.

The playbook renew runs for real, and the hosts are stubs: see ansible_plugins/connection/stubbed.py.
"""

import json
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cluster.runs import Run

from .figures import DEFAULTS, report

FEW, MANY = 20, 200
HOOKS = ("before", "after")
PLUGINS = Path(__file__).parent / "ansible_plugins"
ENVIRONMENT = {
    **DEFAULTS,
    "ANSIBLE_CONNECTION_PLUGINS": str(PLUGINS / "connection"),
    "ANSIBLE_CALLBACK_PLUGINS": str(PLUGINS / "callback"),
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    # The tasks that the last worker ran or skipped.
    tasks: int


def roll(workers):
    """Run renew on one control-plane host and these workers, and require that each host's hooks ran once."""
    hosts = {
        "kube_control_plane": {"hosts": {"cp1": None}},
        "kube_node": {"hosts": dict.fromkeys(workers)},
        "all": {"vars": {"ansible_connection": "stubbed", "ansible_python_interpreter": sys.executable}},
    }
    with tempfile.TemporaryDirectory() as folder:
        inventory, hooks = Path(folder, "hosts.json"), {}
        inventory.write_text(json.dumps(hosts))
        for name in HOOKS:
            task = {"ansible.builtin.debug": {"msg": f"hook {name} {{{{ inventory_hostname }}}}"}}
            Path(folder, f"{name}.yml").write_text(json.dumps([task]))
            hooks[f"day2_{name}_turn"] = f"{folder}/{name}.yml"
        run = Run(inventory, "renew", env=ENVIRONMENT, **hooks).succeeds()
    ran = re.findall(r'"hook (\w+) (\w+)"', run.raw)
    for host in ("cp1", *workers):
        assert tuple(name for name, where in ran if where == host) == HOOKS, f"the hooks of {host}:\n{run!r}"
    return run


def measure(count):
    """Print the figures of a roll over so many workers."""
    workers = [f"w{number}" for number in range(1, count + 1)]
    run = roll(workers)
    recap = re.search(rf"(?m)^{workers[-1]} +: ok=(\d+) .* skipped=(\d+)", run.raw)
    memory = re.search(r"Peak memory in kB: main=(\d+) fork=(\d+)", run.raw)
    cost = Cost(run.seconds, int(recap[1]) + int(recap[2]))
    report(f"{count} workers: the roll", cost.seconds, unit="s")
    report(f"{count} workers: peak memory of ansible-playbook", int(memory[1]) / 1024, 150, "MB")
    report(f"{count} workers: peak memory of its largest fork", int(memory[2]) / 1024, 150, "MB")
    report(f"{count} workers: tasks that the last one ran or skipped", cost.tasks, unit="")
    return cost


def scaling():
    few, many = measure(FEW), measure(MANY)
    # Linear time is a ratio of 1. The limit leaves room for noise, as in the benchmark fleet.
    report(f"time for each worker, with {MANY} / with {FEW}", (many.seconds / MANY) / (few.seconds / FEW), 1.25)
    report(f"the last worker's tasks, with {MANY} / with {FEW}", many.tasks / few.tasks, 1)
