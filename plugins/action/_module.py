"""Run a public module, for a role's step or for a task of the user's own. meta/runtime.yml routes them here."""

from __future__ import annotations

import functools

from ..module_utils.records import Json
from ..plugin_utils.driver.steps import has_failed
from ..plugin_utils.origins import require_exact_numbers
from ..plugin_utils.rollout import order, states
from ..plugin_utils.step_actions import StepAction

_RESTARTING = ("component_restart", "static_pod_reconcile", "etcd_env_reconcile")


class ActionModule(StepAction):
    def act(self, args: Json) -> Json:
        module = self._task.action.rpartition(".")[2]
        if args.get("controller", {}).get("for_role"):
            self.task_options = {key: value for key, value in args.items() if key != "controller"}
            return self.take_step(module=module)
        for option in ("extra_args", "extra_envs", "flags", "settings"):
            require_exact_numbers(self._task.args.get(option), option)
        self.activity = f"{self.target}: {module}"
        if module not in _RESTARTING:
            return self.run_with_facts(module, args)
        roll = args.pop("roll", None) or self.task_id
        if args.get("stage"):
            # What is staged must wait where the turn will look, even if module_defaults say that only for the turn.
            return self.run_with_facts(module, {**self.folders_in_defaults(), **args})
        if self.check_mode:
            return self.run_with_facts(module, args)
        result = order.take_turn(self, roll, functools.partial(self._turn, module, args), bool(args.get("parallel")))
        result.pop("halted", None)
        return result

    def _turn(self, module: str, args: Json) -> Json:
        """Take a turn. A failure ends with what every host's journal says."""
        self.activity = f"{self.target}: in its turn"
        result = self.guarded(lambda: self.run_with_facts(module, args))
        if not has_failed(result):
            return result
        run_id, undone = args.get("run_id") or self.state.identity.run_id, str(args.get("undo_run") or "").split(",")
        left = states.after_failure(self, run_id, [self.host], undone)
        lines = [str(result.get("msg")).rstrip(), "The hosts' journals say:", *left.lines]
        if result.get("unreachable"):
            lines.insert(1, order.GOES_ON)
        if left.keeps_files and not args.get("undo_run"):
            lines.append(states.FINISH_OR_ROLL_BACK)
        return {**result, "msg": "\n".join(lines)}
