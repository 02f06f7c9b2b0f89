"""Decide on an operation's next step, and tell the host which task file takes it."""

from __future__ import annotations

from typing import cast

from ..module_utils.config.secrets import rewritten
from ..module_utils.records import Json
from ..plugin_utils.actions import Action
from ..plugin_utils.driver import diffs
from ..plugin_utils.driver.catalog import OPERATIONS
from ..plugin_utils.driver.closing import closing_of
from ..plugin_utils.driver.driver import Driver, Position, branches_for, module_of
from ..plugin_utils.driver.outcome import Outcome
from ..plugin_utils.driver.run import Step
from ..plugin_utils.driver.steps import AskPeers, OnHosts, UserTasks
from ..plugin_utils.rollout import plan_file

# Each step's task file includes the next one's. Ansible gets slower as they nest, so they unwind after this many.
_STEPS_IN_A_ROUND = 8


class ActionModule(Action):
    _requires_connection = False

    def act(self, args: Json) -> Json:
        """With `until`, stop at a step that calls one of those modules, since the role has a task for it."""
        driver = Driver(self, OPERATIONS, args.get("branch", ""))
        takes_part = self.host in driver.hosts()
        if args.get("branch") and not takes_part:
            return {"file": ""}
        position = driver.advance(self.task_id)
        goes_on = bool(position.step and module_of(position.step) not in args["until"])
        if args.get("between_rounds"):
            result = {"goes_on": goes_on, **({} if goes_on or args["until"] else self._ending(driver))}
        elif goes_on and not self._ends_round(position, args):
            driver.announce(self.task_id)
            result = self._step(driver, position) if takes_part else {"file": ""}
        else:
            result = {"file": ""}
        waiting = diffs.collect(self.state, self.host)
        shown = waiting.diffs if self._task.diff else []
        # Ansible prints a diff only with a change.
        return {**result, "changed": bool(waiting.changed or shown), **({"diff": shown} if shown else {})}

    def _ends_round(self, position: Position, args: Json) -> bool:
        return (
            not args.get("branch") and position.decided_by == self.task_id and position.number % _STEPS_IN_A_ROUND == 0
        )

    def _step(self, driver: Driver, position: Position) -> Json:
        step = cast(Step, position.step)
        if isinstance(step, OnHosts):
            return {"file": "step.yml", "title": step.title, "throttle": step.throttle}
        if isinstance(step, AskPeers):
            peers = step.questions[self.host].peers if self.host in step.questions else []
            return {"file": "ask.yml", "title": step.title, "peers": list(peers)}
        if isinstance(step, UserTasks):
            own = {"task_file": step.files.get(self.host, ""), "variables": step.variables.get(self.host, {})}
            return {"file": "user_tasks.yml", "title": step.title, **own}
        running = driver.team.running(self.vars)
        first = next(host for host in driver.hosts() if host in running)
        return {
            "file": "branches.yml",
            "title": step.title,
            "branches": branches_for(self.host, position, first == self.host),
        }

    def _ending(self, driver: Driver) -> Json:
        """Return what the role publishes, and whether its failure ends the play."""
        closing = closing_of(self, driver)
        outcome = cast(Outcome, closing.outcome)
        facts = {"day2_outcome": rewritten(closing.published, {}, self.redactor.shown)}
        if driver.operation.restarts is not None:
            facts["day2_renewed"] = outcome.renewed.get(self.host, [])
            facts["day2_restarted"] = list(dict.fromkeys(outcome.restarted.get(self.host, [])))
        stats = {"day2_outcome": facts["day2_outcome"]} if closing.publisher == self.host else {}
        if stats:
            stats["day2_plan"] = plan_file.document(self.state)
        return {"facts": facts, "stats": stats, "ends_play": outcome.has_stopped}
