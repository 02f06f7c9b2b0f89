"""Run a module or a step on a simulated host.

All are the real ones but three, since the hosts have neither real certificates nor real manifests: cert_renew, and
static_pod_reconcile and etcd_env_reconcile with their feature. What stands in for those is all that a feature needs.
"""

import json
import traceback
from dataclasses import asdict

from ansible_collections.day2.kubeadm.plugins.module_utils import checkup, renewal, turns
from ansible_collections.day2.kubeadm.plugins.module_utils.config.args import as_list, wanted_flags
from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import APISERVER
from ansible_collections.day2.kubeadm.plugins.module_utils.config.flag_changes import differences, report
from ansible_collections.day2.kubeadm.plugins.module_utils.engine import staging
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.change import Change, DesiredConfig, Feature
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.desired_config import stage_desired_config
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.host_facts import host_facts
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error, describe
from ansible_collections.day2.kubeadm.plugins.module_utils.features.flags import reconcile
from ansible_collections.day2.kubeadm.plugins.module_utils.features.flags.feature import FlagChanges
from ansible_collections.day2.kubeadm.plugins.module_utils.node import staleness
from ansible_collections.day2.kubeadm.plugins.module_utils.node.files import Write
from ansible_collections.day2.kubeadm.plugins.module_utils.node.journal import Journal
from ansible_collections.day2.kubeadm.plugins.module_utils.records import record
from ansible_collections.day2.kubeadm.plugins.modules import _step
from greenlet import getcurrent

from . import promises
from .machines import render
from .world import Call, Killed


class Flags(Feature):
    name = FlagChanges.name

    def render(self, host, desired):
        component = host.components[desired.component]
        flags = {**component.flags, **desired.wanted}
        writes = [Write(component.source, render(flags))] if flags != component.flags else []
        edits = report(component.flags, differences(component.flags, flags))
        lasting = {"args": as_list(desired.wanted)}
        return Change(desired.component, self.name, "wanted", writes, desired.component, edits, lasting=lasting)


FEATURES = tuple(Flags() if isinstance(each, FlagChanges) else each for each in turns.FEATURES)


def stage_flags(options):
    if (options.component or options.unit) not in options.host.components:
        return {"changed": False}
    desired = DesiredConfig(Flags.name, options.component or options.unit, wanted_flags(options.extra_args))
    outcome, waiting = stage_desired_config(options, desired, FEATURES)
    return {**asdict(outcome), "flags": waiting}


def stage_pairs(options):
    """A component's key and certificate are due if day2_cert_names has that component, and they are not yet 1."""
    host, view = options.host, options.host.as_it_will_be()
    names = [APISERVER if name == "apiserver" else name for name in options.names]
    pairs = {name: each.pair for name, each in host.machine.services.items() if name in names and each.is_installed}
    due = {name: pair for name, pair in pairs.items() if view.read(pair[1]) != b"1"}
    if due and not options.check_mode:
        changes = [Change(name, "pairs", "due", [Write(path, b"1") for path in pair]) for name, pair in due.items()]
        staging.save(host.state, options.stage_name, changes)
    return {
        "changed": bool(due),
        "staged": list(due),
        "reasons": dict.fromkeys(due, "due"),
        "paths": [path for pair in due.values() for path in pair],
        "pending_restarts": list(staleness.pending_restarts(host)),
        "interrupted": bool(Journal.unfinished(host.state)),
        "components": {name: {"is_pod": each.is_pod, "is_amiss": False} for name, each in host.components.items()},
    }


def judged_turn(options):
    """Run component_restart, and hold what it says of a turn against the machine."""
    if options.check_mode:
        return turns.run(options)
    machine = options.host.machine
    world, services = machine.world, machine.services.values()
    before = {each: (each.flags_on_disk(), each.pair_on_disk()) for each in services}
    alone = len(world.calls) == 1 and not any(b'"open"' in data for data in machine.disk.values())
    try:
        result = turns.run(options)
    except Day2Error as error:
        if error.result["rolled_back"] and alone:
            promises.after_undo(world, world.call, before)
        raise
    promises.after_good_turn(world, world.call, resumed=not alone)
    return result


PUBLIC = {
    "cert_check": (checkup.Options, checkup.run),
    "cert_renew": (renewal.Options, stage_pairs),
    "component_restart": (turns.Options, judged_turn),
    "etcd_env_reconcile": (reconcile.Options, stage_flags),
    "static_pod_reconcile": (reconcile.Options, stage_flags),
}


def call(world, run_id, machine, module, args):
    """Return the module's result, or None if its host is lost. Raise Killed if the whole run is."""
    process = getcurrent().call = Call(run_id, machine, dead=not machine.up)
    world.calls.append(process)
    try:
        world.sleep(0.1)
        return json.loads(json.dumps(_result(module, args)))
    except Killed:
        if process.ends_run:
            raise
        return None
    except Exception:
        raise promises.Broken(f"{module} has crashed\n{traceback.format_exc()}") from None
    finally:
        process.dead = True
        world.calls.remove(process)
        getcurrent().call = None


def _result(module, args):
    step = _step.load(args["name"]) if module == "_step" else None
    kind, run = (step.Options, step.run) if step else PUBLIC[module]
    about = args["controller"]
    options = record(kind, {**about, **args, **args.get("options", {}), "check_mode": about.get("preview")})
    try:
        result = run(options)
    except Day2Error as error:
        result = {**error.result, "failed": True, "msg": str(error)}
    except OSError as error:
        result = {"failed": True, "msg": describe(error)}
    return {**result, "host_facts": host_facts(options)} if options.host_facts else result
