"""What an operation works with, and the pure function from the hosts' reports to its next step.

Ansible runs each task in new processes, so an operation cannot wait for a step. Instead `next_step` runs it from its
start every time. Steps that have been taken return their recorded reports, and the first new one ends the attempt. So
an operation reads like a plain script, under three rules:

- It depends on nothing but its settings and what `Run` returns. Files, the time and the store go through `Run.once`.
- It cleans up in `except Day2Error`, and never in `finally` or `with`, which would also run at each new step.
- It keeps nothing between playbook runs. A run that was cut short is resumed by observing the hosts again.
"""

from __future__ import annotations

import functools
import pickle
from dataclasses import dataclass, replace
from typing import Any, Callable, Iterable, Mapping, Sequence, TypeVar, Union

from ...module_utils.errors import Day2Error, describe
from ...module_utils.records import Json
from ..inventory import Inventory
from ..report.words import some
from ..settings.base import Settings
from .operation import Operation, Tolerate
from .outcome import HostError, Outcome
from .steps import AskPeers, Branch, Branches, Controller, OnHosts, Question, Reports, UserTasks, Work, has_failed

Step = Union[OnHosts, AskPeers, UserTasks, Branches]
S = TypeVar("S", bound=Settings)
T = TypeVar("T")


class Stopped(Day2Error):
    """A host has failed, and the run cannot go on without it. `Outcome.errors` has the cause."""

    def __init__(self) -> None:
        super().__init__("A host has failed.")


class _NewStep(BaseException):
    """Ends an attempt. It is no Exception, so that no handler in an operation catches it."""

    def __init__(self, step: Step) -> None:
        self.step = step


@dataclass(frozen=True)
class FinalResult:
    outcome: Outcome
    # What a branch has returned.
    value: Any = None


@dataclass(frozen=True)
class Scope:
    """What is fixed before an operation's first step."""

    # These name this use of the role, which all batches of a play share, and the hosts that have begun it together.
    role: str
    team: str
    team_hosts: Sequence[str]
    inventory: Inventory
    check_mode: bool
    # The hosts that take the steps, in the play's order. Under the strategy free, that is a single host.
    hosts: Sequence[str]
    # Whether the play has any_errors_fatal.
    has_any_errors_fatal: bool = False
    # Whether all hosts end each task before any begins the next. Under the strategy free they do not.
    keeps_lockstep: bool = True


class Run:
    def __init__(
        self,
        operation: Operation,
        scope: Scope,
        settings_of: Callable[[str], Mapping[type, Settings]],
        controller: Controller,
        history: list[bytes],
        may_go_on: bool = True,
    ) -> None:
        """`history` has what each step and each use of `once` has returned so far. `once` adds to it."""
        self.operation, self.role, self.inventory = operation, scope.role, scope.inventory
        self.team, self.team_hosts, self.keeps_lockstep = scope.team, scope.team_hosts, scope.keeps_lockstep
        self.id, self.check_mode = controller.state.identity.run_id, scope.check_mode
        self.outcome = Outcome(undo=operation.undo)
        self._scope, self._settings_of, self._controller = scope, functools.lru_cache(None)(settings_of), controller
        self._left_out: set[str] = set()
        self._history, self._position, self._may_go_on = history, 0, may_go_on

    @property
    def hosts(self) -> list[str]:
        """The hosts that still take part."""
        return [host for host in self._scope.hosts if host not in self.outcome.errors and host not in self._left_out]

    def keep_to(self, hosts: Iterable[str]) -> None:
        """Leave all other hosts out of the steps that follow, until the next call. That is no failure."""
        self._left_out = set(self._scope.hosts) - set(hosts)

    def active(self, hosts: Iterable[str]) -> list[str]:
        """Return those of these hosts that still take part."""
        taking_part = set(self.hosts)
        return [host for host in hosts if host in taking_part]

    def settings(self, kind: type[S]) -> dict[str, S]:
        """Return these settings for each host that still takes part and has them."""
        found = {host: self._settings_of(host).get(kind) for host in self.hosts}
        return {host: each for host, each in found.items() if isinstance(each, kind)}

    def first(self, kind: type[S]) -> S:
        """Return the first host's settings, for what is decided once for the whole cluster."""
        found = list(self.settings(kind).values())
        if not found:
            raise Day2Error("None of the hosts that this playbook works on takes part. Use no --limit or serial.")
        return found[0]

    # Steps

    def attempt(
        self, title: str, work: Mapping[str, Work], throttle: int = 0, stops_on_failure: bool = False
    ) -> Reports:
        """Have hosts work, and return all of their reports, failures included."""
        return self._take(OnHosts(title, work, throttle, stops_on_failure)) if work else {}

    def call(
        self,
        title: str,
        work: Mapping[str, Work],
        throttle: int = 0,
        stops_on_failure: bool = False,
        tolerate: Tolerate | None = None,
    ) -> Reports:
        """Have hosts work, and return the reports of those that succeed. Raise `Stopped` as `require` does."""
        return self.require(self.attempt(title, work, throttle, stops_on_failure), tolerate)

    def ask(self, title: str, questions: Mapping[str, Question]) -> Reports:
        """Have hosts ask their peers. A report has the `answers` by peer, or else the first peer's failure."""
        posed = {host: each for host, each in questions.items() if each.peers}
        reports: Reports = self._take(AskPeers(title, posed)) if posed else {}
        return {host: reports.get(host, {"answers": {}}) for host in questions}

    def run_tasks(
        self,
        title: str,
        files: Mapping[str, str],
        variables: Mapping[str, Json],
        then: Mapping[str, Work] | None = None,
    ) -> Reports:
        """Have hosts run the user's task files, with these variables. `then` is work that reads what those have set."""
        work = then or dict.fromkeys(files, _nothing)
        return self._take(UserTasks(title, files, variables, work)) if files else {}

    def one_after_another(self, title: str, branches: Sequence[Branch]) -> list[Any]:
        """Run the branches in order, and return their values. Raise `Stopped` if one has stopped."""
        endings: list[FinalResult] = self._take(Branches(title, branches)) if branches else []
        for ending in endings:
            self.outcome.add(ending.outcome)
        if any(ending.outcome.has_stopped for ending in endings):
            raise Stopped
        return [ending.value for ending in endings]

    def once(self, function: Callable[..., T], *args: Any) -> T:
        """Call `function(controller, *args)` in the first attempt only. Later ones get what it returned or raised."""
        if self._position == len(self._history):
            try:
                self._history.append(pickle.dumps(function(self._controller, *args)))
            except Day2Error as error:
                self._history.append(pickle.dumps(Day2Error(str(error))))
            except OSError as error:
                text = f"On the controller, {describe(error)}. Correct that, then run again."
                self._history.append(pickle.dumps(Day2Error(text)))
        value: T = self._recorded()
        if isinstance(value, Day2Error):
            raise value
        return value

    # Failures

    def require(self, reports: Reports, tolerate: Tolerate | None = None) -> Reports:
        """Return the reports that tell of success, and drop the other hosts.

        Raise `Stopped` for a failure that is not tolerated. By default, the operation says which are.
        """
        if tolerate is None:
            tolerate = Tolerate.NOTHING if self._scope.has_any_errors_fatal else self.operation.tolerates
        failures = {host: report for host, report in reports.items() if has_failed(report)}
        for host, report in failures.items():
            self.outcome.errors.setdefault(host, HostError(str(report.get("msg")), bool(report.get("unreachable"))))
        if not all(self._is_tolerated(host, report, tolerate) for host, report in failures.items()):
            raise Stopped
        return {host: report for host, report in reports.items() if host not in failures}

    def fail(self, errors: Mapping[str, str], tolerate: Tolerate | None = None) -> None:
        """Treat these hosts as if their work had failed with these messages."""
        self.require({host: {"failed": True, "msg": message} for host, message in errors.items()}, tolerate)

    # Output

    def say(self, *lines: str) -> None:
        self.once(lambda controller: controller.say(lines))

    def warn(self, message: str, verbatim: str = "") -> None:
        self.once(lambda controller: controller.warn(message, verbatim))

    def show_plan(self, lines: Iterable[str]) -> None:
        """Print the plan of the whole run, before the first change. Only the first call prints anything."""
        if not self.outcome.has_plan:
            self.outcome.has_plan = True
            self.once(self._print_plan, list(lines))

    def begin_stage(self, number: int, total: int, title: str) -> None:
        stage = f"Stage {number} of {total}"
        self.outcome.stages.append(stage)
        self.say(f"{stage}: {title}")

    def _print_plan(self, controller: Controller, lines: list[str]) -> None:
        is_batch = set(controller.vars["ansible_play_hosts"]) - set(self.team_hosts)
        part = f", for {some(self.hosts)}" if is_batch else ""
        mode = " (check mode: nothing is changed)" if self.check_mode else ""
        controller.say([f"Plan of run {self.id}{part}{mode}", *lines])

    def _take(self, step: Step) -> Any:
        if self._position == len(self._history):
            raise _NewStep(step) if self._may_go_on else Stopped()
        result = self._recorded()
        if not isinstance(step, Branches):
            self._note(result)
        return result

    def _recorded(self) -> Any:
        """Return a fresh copy, so that what an operation does to it cannot alter the next attempt."""
        self._position += 1
        return pickle.loads(self._history[self._position - 1])

    def _note(self, reports: Reports) -> None:
        for host, report in reports.items():
            self.outcome.changed |= bool(report.get("changed"))
            if report.get("printed") and report.get("changed"):
                self.outcome.note_done(host, str(report["msg"]))

    def _is_tolerated(self, host: str, report: Json, tolerate: Tolerate) -> bool:
        return bool(
            Tolerate.ANYTHING in tolerate
            or (Tolerate.UNREACHABLE in tolerate and report.get("unreachable"))
            or (Tolerate.WORKERS in tolerate and host not in self.inventory.etcd_and_control_plane)
        )


def next_step(run: Run, steps: Callable[[Run], Any]) -> Step | FinalResult:
    """Return the step that follows those in the run's history, or how the run ends."""
    try:
        return FinalResult(run.outcome, steps(run))
    except _NewStep as new:
        return new.step
    except Stopped:
        return FinalResult(replace(run.outcome, has_stopped=True))
    except Day2Error as error:
        return FinalResult(replace(run.outcome, has_stopped=True, refusal=str(error)))


def _nothing(_: object) -> Json:
    return {}
