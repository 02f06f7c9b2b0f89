"""The one driver. It keeps each operation's place between Ansible's tasks, and hands each host its part of a step.

All hosts of a team end a task before any begins the next. So the first host to reach a new task knows that the step
before is complete, and decides on the next one for all.
"""

from __future__ import annotations

import functools
import pickle
import traceback
from dataclasses import dataclass, field, replace
from typing import Any, Callable, Mapping

from ...module_utils.errors import describe
from ...module_utils.records import Json
from . import diffs
from .members import LatestRole, Member, Team
from .operation import Operation
from .outcome import Outcome
from .run import Ending, Run, Scope, Step, Stopped, next_step
from .steps import AskPeers, Branch, Branches, Controller, OnHosts, Reports, UserTasks, Work, has_failed

_NO_REPORT = {"failed": True, "msg": "A task has failed there, or has not reached the host. Ansible's error is above."}
_NOT_BEGUN = "Ansible has left out some of this run's tasks. Repair what it reports above, then run again."
_NO_SETTINGS = Member(error=str(_NO_REPORT["msg"]))


@dataclass
class Place:
    """Where an operation, or one of its branches, stands."""

    step: Step | None = None
    ending: Ending | None = None
    # How many steps have come before this one.
    number: int = 0
    # The tasks that have decided on this step, told the hosts of it, and taken it.
    decided_by: str = ""
    offered_by: str = ""
    taken_by: str = ""


@dataclass
class _History:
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
        """Take up the operation of the latest role that the controller's host has begun, or one of its branches."""
        self._controller, self._operations, self._state = controller, operations, controller.state
        self._branch, self.team_id = branch, self._state.read(LatestRole, controller.host).team
        with self._state.held(Team, self.team_id) as self.team:
            self.team.has_begun = True
        self.operation = operations[self.team.operation]

    def look_ahead(self, task: str) -> Place:
        """Return the step that is due, after deciding on it if an earlier task has dealt with the one before."""
        with self._state.held(Place, self.team_id, self._branch) as place:
            self._move_on(place, task, decides=True)
            return place

    def offer(self, task: str) -> None:
        """Note that the tasks after this one are to take the step. It then counts as dealt with, even if they fail."""
        with self._state.held(Place, self.team_id, self._branch) as place:
            place.offered_by = task

    def take(self, task: str, module: str = "") -> Place | None:
        """Mark the step that is due as taken. With `module`, only if it calls that one: else return None."""
        with self._state.held(Place, self.team_id, self._branch) as place:
            self._move_on(place, task, decides=False)
            if not place.step or (module and module_of(place.step) != module):
                return None
            place.taken_by = task
            return place

    def work_for(self, place: Place, host: str) -> Work | None:
        """Return a host's work in a step, or None if it has none or must not begin."""
        step = place.step
        if not isinstance(step, (OnHosts, UserTasks)) or host not in step.work:
            return None
        if isinstance(step, OnHosts) and step.halts and self._state.read(_Failures, *self._key(place)).any:
            self.note_report(place, host, {"skipped": True})
            return None
        return step.work[host]

    def report_of(self, place: Place, host: str) -> Json | None:
        return self._state.read(_Report, *self._key(place), host).content

    def note_report(self, place: Place, host: str, report: Json) -> None:
        self._state.write(_Report(report), *self._key(place), host)
        if has_failed(report):
            self._state.write(_Failures(True), *self._key(place))

    def hosts(self) -> list[str]:
        """Return the hosts that take the steps, in the play's order."""
        if self._branch:
            return list(self._own_branch.branch.hosts)
        concerned = set(self.operation.hosts(self.team.inventory)).intersection(self.team.hosts)
        return [host for host in self.team.order if host in concerned]

    def close(self) -> Ending:
        """Return how the operation has ended. If Ansible has cut it short, end it at the step that it has reached."""
        with self._state.held(Place, self.team_id, self._branch) as place:
            if not place.ending and not place.step:
                place.ending = Ending(Outcome(has_stopped=True, refusal=_NOT_BEGUN))
            while not place.ending:
                self._decide(place, may_go_on=False)
            return place.ending

    def _move_on(self, place: Place, task: str, decides: bool) -> None:
        dealt_with_by = {place.taken_by, place.offered_by if decides else ""} - {"", task}
        if not place.ending and (dealt_with_by or not place.step):
            self._decide(place)
            place.decided_by = task

    def _decide(self, place: Place, may_go_on: bool = True) -> None:
        with self._state.held(_History, self.team_id, self._branch) as history:
            if place.step:
                history.entries.append(pickle.dumps(self._result_of(place.step, place)))
                place.number += 1
            following = self._next_step(history.entries, may_go_on)
        if isinstance(following, Branches):
            self._note_branches(following, place.number)
        place.offered_by = place.taken_by = ""
        place.step, place.ending = (None, following) if isinstance(following, Ending) else (following, None)

    def _next_step(self, history: list[bytes], may_go_on: bool) -> Step | Ending:
        steps: Callable[[Run], Any] = self._all_steps
        if self._branch:
            if self._own_branch.follows and self._ending_of(self._own_branch.follows).outcome.has_stopped:
                return Ending(Outcome(has_stopped=True))
            steps = self._own_branch.branch.steps
        team = self.team
        scope = Scope(
            team.role, self.team_id, team.hosts, team.inventory, team.check_mode, self.hosts(), team.is_strict
        )
        run = Run(self.operation, scope, lambda host: self._member(host).settings, self._controller, history, may_go_on)
        try:
            return next_step(run, steps)
        except Exception as error:
            if self._controller.vars["ansible_verbosity"] >= 3:
                self._controller.say(traceback.format_exc().splitlines())
            return Ending(replace(run.outcome, has_stopped=True, refusal=unexpected(error)))

    def _all_steps(self, run: Run) -> None:
        members = {host: self._member(host) for host in self.team.hosts}
        run.fail({host: member.error for host, member in members.items() if member.error})
        if run.outcome.errors and not run.hosts:
            raise Stopped
        self.operation.steps(run)

    def _result_of(self, step: Step, place: Place) -> Reports | list[Ending]:
        if isinstance(step, Branches):
            return [self._ending_of(_name_of(each, place.number)) for each in step.branches]
        hosts = step.questions if isinstance(step, AskPeers) else step.work
        found = {host: self.report_of(place, host) for host in hosts}
        reports = {host: dict(_NO_REPORT) if report is None else report for host, report in found.items()}
        diffs.queue(self._state, {host: report.pop("diff", []) for host, report in reports.items()})
        return reports

    def _note_branches(self, step: Branches, number: int) -> None:
        """Store each branch by itself, so that taking it costs the same however many there are."""
        names = [_name_of(each, number) for each in step.branches]
        for branch, name, before in zip(step.branches, names, ["", *names]):
            self._state.write(_BranchRecord(branch, before), self.team_id, name)

    @functools.cached_property
    def _own_branch(self) -> _BranchRecord:
        found = self._state.find(_BranchRecord, self.team_id, self._branch)
        assert found
        return found

    def _ending_of(self, branch: str) -> Ending:
        return Driver(self._controller, self._operations, branch).close()

    def _member(self, host: str) -> Member:
        return self._state.find(Member, self.team_id, host) or _NO_SETTINGS

    def _key(self, place: Place) -> tuple[object, ...]:
        return self.team_id, self._branch, place.number


def module_of(step: Step) -> str:
    """Return the module that all of a step's work calls, or nothing."""
    modules = {getattr(each, "module", "") for each in step.work.values()} if isinstance(step, OnHosts) else set()
    return modules.pop() if len(modules) == 1 else ""


def branches_for(host: str, place: Place, is_first: bool) -> list[str]:
    """Return the names of the branches that a host is to include.

    Ansible runs included files in the order in which hosts first ask for them. So the play's first host asks for every
    branch with a fixed place. Any other asks for its own alone, and runs no task for the rest.
    """
    assert isinstance(place.step, Branches)
    included = (each for each in place.step.branches if host in each.hosts or (is_first and each.is_fixed))
    return [_name_of(each, place.number) for each in included]


def unexpected(error: Exception) -> str:
    return (
        f"This run has met an unexpected {type(error).__name__} on the controller: {describe(error)}. Run"
        " day2.kubeadm.check to see where the hosts stand, and report the fault with the output of -vvv."
    )


def _name_of(branch: Branch, number: int) -> str:
    return f"{branch.name}, in step {number + 1}"
