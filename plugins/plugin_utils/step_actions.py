"""The base of the action plugins that do a host's part in an operation's step."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Mapping

from ..module_utils.records import Json
from .driver.catalog import OPERATIONS
from .driver.driver import Driver, Position
from .driver.steps import AskPeers, Call, Question, Work, has_failed
from .host_actions import HostAction

_SKIPPED = {"skipped": True, "changed": False}


@dataclass
class _Peer:
    """Whether a peer could not be asked in a step. The other hosts then need not wait for it too."""

    is_gone: bool = False


class StepAction(HostAction):
    # What the task itself gives to the module that it names, such as the play's module_defaults.
    task_options: Mapping[str, object] = MappingProxyType({})

    def take_step(self, branch: str = "", module: str = "") -> Json:
        """Do this host's work in the step that is due. With `module`, only if the step calls that one.

        A failure is only noted. The operation decides what follows from it, and the role's last task fails the host.
        """
        driver = Driver(self, OPERATIONS, branch)
        position = driver.take(self.task_id, module)
        if not position or not position.step:
            return _SKIPPED
        self.title, self.activity = position.step.title, f"{self.target}: {position.step.title}"
        if isinstance(position.step, AskPeers):
            report = self._ask(driver, position, position.step.questions[self.host])
        else:
            work = driver.work_for(position, self.host)
            report = self._report_of(work) if work else None
            if report is not None:
                driver.note_report(position, self.host, report)
        return self._task_result(report)

    def call(self, call: Call) -> Json:
        return super().call(replace(call, options={**self.task_options, **call.options}))

    def _report_of(self, work: Work) -> Json:
        return self.redactor.redacted(self.guarded(functools.partial(work, self)))

    def _ask(self, driver: Driver, position: Position, question: Question) -> Json | None:
        """Ask the peer that this round of the task's loop is delegated to. Return its answer, if it has given one."""
        report = driver.report_of(position, self.host) or {"answers": {}}
        work = None if has_failed(report) else question.work(report["answers"])
        answer = None
        if work and not self.state.read(_Peer, self.task_id, self.target).is_gone:
            answer = self._report_of(work)
        if answer and any(answer.get(key) for key in ("unreachable", "unavailable", "missing_libraries")):
            self.warn(f"{self.target} could not be asked: {answer['msg']}")
            self.state.write(_Peer(is_gone=True), self.task_id, self.target)
            answer = None
        if answer and answer.get("failed"):
            report = answer
        elif answer:
            diffs = [*report.get("diff", []), *answer.pop("diff", [])]
            report = {
                "answers": {**report["answers"], self.target: answer},
                "changed": bool(report.get("changed") or answer.get("changed")),
                "diff": diffs,
            }
        driver.note_report(position, self.host, report)
        return answer

    def _task_result(self, report: Json | None) -> Json:
        if report is None:
            return {**_SKIPPED, **self.for_ansible}
        changed = bool(report.get("changed"))
        if has_failed(report):
            what = "is unreachable" if report.get("unreachable") else "has failed in this step"
            self.say([f"{self.host} {what}. The reason follows."])
            return {"changed": changed, "skipped": not changed, **self.for_ansible}
        shown = {key: value for key, value in report.items() if key not in ("diff", "printed")}
        return {"changed": changed, "report": shown, **self.for_ansible}
