"""Run any operation step by step, across Ansible's tasks.

An operation is one playbook's work, as a Python function: see run.py. A step is what the function asks the hosts to do
next, and one task carries it out. A team is the hosts that run a role together, usually all of the play. A branch is a
sequence of steps for only some of them, such as one host's turn.

Ansible ends a task on all hosts of a team before it begins the next. So the first host to reach a new task knows that
the last step is complete. That host runs the function again with the reports so far, and stores the next step for all.
"""

from __future__ import annotations

import functools
import pickle
import traceback
from dataclasses import dataclass, field, replace
from typing import Any, Callable, Mapping, cast

from ...module_utils.errors import describe
from ...module_utils.records import Json
from . import diffs
from .operation import Operation
from .outcome import Outcome
from .run import FinalResult, Run, Scope, Step, Stopped, next_step
from .steps import AskPeers, Branch, Branches, Controller, OnHosts, Reports, UserTasks, Work, has_failed
from .teams import LatestRole, SettingsResult, Team

_NO_REPORT = "A task failed on this host, or never ran on it. Ansible's error is above."
_NOT_BEGUN = "Ansible did not run some tasks of this role. Repair what it reports above, then run again."


@dataclass
class Position:
    """How far an operation, or one of its branches, has got. It has either a current step or an ending."""

    step: Step | None = None
    ending: FinalResult | None = None
    # How many steps have come before this one.
    number: int = 0
    # The id of the task that has chosen this step.
    decided_by: str = ""
    # The id of the task that has told the hosts which task file carries it out.
    announced_by: str = ""
    # The id of the task that has carried it out.
    taken_by: str = ""


@dataclass
class _History:
    """The pickled results of the steps so far, with which the operation's function is run again."""

    entries: list[bytes] = field(default_factory=list)


@dataclass
class _Report:
    content: Json | None = None


@dataclass
class _Failures:
    """Whether the work of any host has failed in a step."""

    any: bool = False


@dataclass(frozen=True)
class _BranchRecord:
    branch: Branch
    # The name of the branch before it, if there is one.
    follows: str


class Driver:
    def __init__(self, controller: Controller, operations: Mapping[str, Operation], branch: str = "") -> None:
        """Resume the operation of the role that the current inventory host started last, or one of its branches."""
        self._controller, self._operations, self._state = controller, operations, controller.state
        self._branch, self.team_id = branch, self._state.read(LatestRole, controller.host).team
        with self._state.held(Team, self.team_id) as self.team:
            self.team.has_begun = True
        self.operation = operations[self.team.operation]

    def advance(self, task: str) -> Position:
        """Return the current position. First move to the next step, if an earlier task has handled the last one."""
        with self._state.held(Position, self.team_id, self._branch) as position:
            if position.taken_by not in ("", task) or position.announced_by not in ("", task) or not position.step:
                self._move_on(position, task)
            return position

    def announce(self, task: str) -> None:
        """Hand the current step to the tasks that follow. It is not repeated if those fail."""
        with self._state.held(Position, self.team_id, self._branch) as position:
            position.announced_by = task

    def take(self, task: str, module: str = "") -> Position | None:
        """Mark the current step as carried out by this task. Return None if it calls another module than `module`."""
        with self._state.held(Position, self.team_id, self._branch) as position:
            if position.taken_by not in ("", task) or not position.step:
                self._move_on(position, task)
            if not position.step or (module and module_of(position.step) != module):
                return None
            position.taken_by = task
            return position

    def work_for(self, position: Position, host: str) -> Work | None:
        """Return a host's work in a step, or None if it has none or must not begin."""
        step = position.step
        if not isinstance(step, (OnHosts, UserTasks)) or host not in step.work:
            return None
        if (
            isinstance(step, OnHosts)
            and step.stops_on_failure
            and self._state.read(_Failures, *self._key(position)).any
        ):
            self.note_report(position, host, {"skipped": True})
            return None
        return step.work[host]

    def report_of(self, position: Position, host: str) -> Json | None:
        return self._state.read(_Report, *self._key(position), host).content

    def note_report(self, position: Position, host: str, report: Json) -> None:
        self._state.write(_Report(report), *self._key(position), host)
        if has_failed(report):
            self._state.write(_Failures(True), *self._key(position))

    def hosts(self) -> list[str]:
        """Return the hosts that take the steps, in the play's order."""
        if self._branch:
            return list(self._own_branch.branch.hosts)
        concerned = set(self.operation.hosts(self.team.inventory)).intersection(self.team.hosts)
        return [host for host in self.team.order if host in concerned]

    def close(self) -> FinalResult:
        """Return how the operation has ended. If Ansible has cut it short, end it at the step that it has reached."""
        with self._state.held(Position, self.team_id, self._branch) as position:
            if not position.ending and not position.step:
                position.ending = FinalResult(Outcome(has_stopped=True, refusal=_NOT_BEGUN))
            while not position.ending:
                self._decide(position, may_go_on=False)
            return position.ending

    def _move_on(self, position: Position, task: str) -> None:
        if not position.ending:
            self._decide(position)
            position.decided_by = task

    def _decide(self, position: Position, may_go_on: bool = True) -> None:
        with self._state.held(_History, self.team_id, self._branch) as history:
            if position.step:
                history.entries.append(pickle.dumps(self._result_of(position.step, position)))
                position.number += 1
            following = self._next_step(history.entries, may_go_on)
        if isinstance(following, Branches):
            self._note_branches(following, position.number)
        position.announced_by = position.taken_by = ""
        if isinstance(following, FinalResult):
            position.step, position.ending = None, following
        else:
            position.step = following

    def _next_step(self, history: list[bytes], may_go_on: bool) -> Step | FinalResult:
        steps: Callable[[Run], Any] = self._all_steps
        if self._branch:
            if self._own_branch.follows and self._ending_of(self._own_branch.follows).outcome.has_stopped:
                return FinalResult(Outcome(has_stopped=True))
            steps = self._own_branch.branch.steps
        team = self.team
        scope = Scope(
            team.role,
            self.team_id,
            team.hosts,
            team.inventory,
            team.check_mode,
            self.hosts(),
            team.has_any_errors_fatal,
            team.keeps_lockstep,
        )
        run = Run(
            self.operation, scope, lambda host: self._settings_of(host).settings, self._controller, history, may_go_on
        )
        try:
            return next_step(run, steps)
        except Exception as error:
            if self._controller.vars["ansible_verbosity"] >= 3:
                self._controller.say(traceback.format_exc().splitlines())
            return FinalResult(replace(run.outcome, has_stopped=True, refusal=unexpected(error)))

    def _all_steps(self, run: Run) -> None:
        results = {host: self._settings_of(host) for host in self.team.hosts}
        run.fail({host: each.error for host, each in results.items() if each.error})
        if run.outcome.errors and not run.hosts:
            raise Stopped
        self.operation.steps(run)

    def _result_of(self, step: Step, position: Position) -> Reports | list[FinalResult]:
        if isinstance(step, Branches):
            return [self._ending_of(_name_of(each, position.number)) for each in step.branches]
        hosts = step.questions if isinstance(step, AskPeers) else step.work
        found = {host: self.report_of(position, host) for host in hosts}
        reports = {
            host: {"failed": True, "msg": _NO_REPORT} if report is None else report for host, report in found.items()
        }
        diffs.queue(self._state, {host: report.pop("diff", []) for host, report in reports.items()})
        return reports

    def _note_branches(self, step: Branches, number: int) -> None:
        """Store each branch by itself, so that running one does not load them all."""
        names = [_name_of(each, number) for each in step.branches]
        for branch, name, before in zip(step.branches, names, ["", *names]):
            self._state.write(_BranchRecord(branch, before), self.team_id, name)

    @functools.cached_property
    def _own_branch(self) -> _BranchRecord:
        return cast(_BranchRecord, self._state.find(_BranchRecord, self.team_id, self._branch))

    def _ending_of(self, branch: str) -> FinalResult:
        return Driver(self._controller, self._operations, branch).close()

    def _settings_of(self, host: str) -> SettingsResult:
        return self._state.find(SettingsResult, self.team_id, host) or SettingsResult(error=_NO_REPORT)

    def _key(self, position: Position) -> tuple[object, ...]:
        return self.team_id, self._branch, position.number


def module_of(step: Step) -> str:
    """Return the module that all of a step's work calls, or else an empty string."""
    modules = {getattr(each, "module", "") for each in step.work.values()} if isinstance(step, OnHosts) else set()
    return modules.pop() if len(modules) == 1 else ""


def branches_for(host: str, position: Position, is_first: bool) -> list[str]:
    """Return the names of the branches that a host is to include.

    Ansible runs included files in the order in which hosts first ask for them. So the play's first host asks for every
    branch whose order matters. The other hosts include only their own, and so run no task for the rest.
    """
    branches = cast(Branches, position.step).branches
    included = (each for each in branches if host in each.hosts or (is_first and each.is_ordered))
    return [_name_of(each, position.number) for each in included]


def unexpected(error: Exception) -> str:
    return (
        f"This run has met an unexpected {type(error).__name__} on the controller: {describe(error)}. Run"
        " day2.kubeadm.check to see where the hosts stand, and report the fault with the output of -vvv."
    )


def _name_of(branch: Branch, number: int) -> str:
    return f"{branch.name}, in step {number + 1}"
