"""Take one host's maintenance, or that of a batch of workers: drain, tasks, reboot, proof and uncordon."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping, Sequence

from ...module_utils.config.components import APISERVER
from ...module_utils.records import Json
from ..driver.operation import Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Reports, Work, has_failed
from ..phases.everyone import would_change
from ..report.words import some
from ..rollout import order
from ..rollout.drains import Drainer
from ..rollout.hooks import run_hook
from ..settings.maintenance import TASKS, Maintenance
from ..settings.rollout import Restart, Rollout
from .boots import AwaitBoot
from .plan import Turn

_RETURNED = {"boot_id": str, "has_rebooted": bool, "restarted": [str], "reboot_reason": str}


def call_for(run: Run, host: str, step: str, shape: object = None, **more: object) -> Call:
    options = {**run.settings(Restart)[host].options(), **run.settings(Maintenance)[host].for_host()}
    return Call("maintenance", {**options, "step": step, **more}, shape=shape)


@dataclass(frozen=True)
class Batch:
    """The steps of a branch."""

    turns: Sequence[Turn]
    # Such as "turn 2 of 5".
    label: str
    round: str
    drainer: Drainer
    # Each host's entry in the plan file, which the user's tasks get as day2_turn.
    entries: Mapping[str, Json]
    locks_kured: bool
    is_canary: bool

    def __call__(self, run: Run) -> None:
        settings, waiting = run.settings(Rollout), {turn.host: turn for turn in self.turns}
        if not run.check_mode:
            run.once(order.wait_for_pause, self.turns[0].host)
            run.say(f"{some(list(waiting))}: {self.label}")
        before = {host: each.before_turn for host, each in settings.items()}
        errors = run_hook(run, "day2_before_turn", before, self.entries)
        while waiting and not errors:
            group = _Group(self, run, waiting)
            errors = group.preview() if run.check_mode else group.take()
            waiting = {host: turn for host, turn in waiting.items() if host not in group.turns}
        failed = {host: host in errors or host in waiting for host in settings}
        after = {host: each.after_turn for host, each in settings.items()}
        run.fail({**run_hook(run, "day2_after_turn", after, self.entries, failed), **errors}, Tolerate.NOTHING)


@dataclass
class _Group:
    """The hosts of a batch that are out of service together. After a failure, those that can be are brought back."""

    batch: Batch
    run: Run
    turns: Mapping[str, Turn]
    errors: dict[str, str] = field(default_factory=dict)
    # The hosts that cannot be brought back, or that another run has taken over.
    lost: set[str] = field(default_factory=set)

    def preview(self) -> dict[str, str]:
        self._attempt("Foresee the turn", dict.fromkeys(self.turns, would_change))
        self._run_tasks()
        return self.errors

    def take(self) -> dict[str, str]:
        if self._working:
            gates = {
                host: call_for(self.run, host, "gate") for host, turn in self._working.items() if turn.state.is_member
            }
            self._attempt("Ask the gate", gates)
            if not self.errors:
                self._drain()
            if self.errors and not any(turn.state.is_away for turn in self.turns.values()):
                return self.errors
        for phase in (self._leave, self._run_tasks):
            if not self.errors:
                phase()
        has_worked = not self.errors
        if has_worked:
            self._reboot()
        self._bring_back(has_worked)
        return self.errors

    @property
    def _working(self) -> dict[str, Turn]:
        return {host: turn for host, turn in self.turns.items() if turn.has_work}

    def _drain(self) -> None:
        """Drain as many as may go together, and leave the others for later."""
        nodes = {host: turn.state.node for host, turn in self._working.items() if turn.state.node}
        first = next(iter(self._working))
        if not nodes and not self.batch.locks_kured:
            return
        answer = self.batch.drainer.drain(self.run, first, nodes, self.batch.locks_kured)
        # An earlier run has drained a host that is away, and may have stopped the only API server.
        if answer.get("unavailable") and self.turns[first].state.is_away:
            return
        if has_failed(answer):
            self.errors.update(dict.fromkeys(answer.get("hosts") or [first], str(answer["msg"])))
        else:
            later = set(nodes) - set(answer["evicted"])
            self.turns = {host: turn for host, turn in self.turns.items() if host not in later}

    def _leave(self) -> None:
        calls = {
            host: call_for(self.run, host, "leave", round=self.batch.round, tried=turn.state.tried)
            for host, turn in self._working.items()
        }
        self._attempt("Hand over, and take the host out of service", calls)

    def _run_tasks(self) -> None:
        files = {host: turn.wanted.tasks for host, turn in self._working.items() if turn.wanted.tasks}
        self.errors.update(run_hook(self.run, TASKS, files, self.batch.entries))
        for host in files:
            if host not in self.errors:
                self.run.outcome.note_done(host, f"ran {TASKS}")

    def _reboot(self) -> None:
        hosts = [host for host, turn in self.turns.items() if turn.may_reboot]
        calls = {host: call_for(self.run, host, "reboot", {"rebooting": str}) for host in hosts}
        reports = self.run.attempt("Verify what a reboot would load, and order it if it is due", calls)
        # The reboot may have cut off its own answer.
        cut_off = {host: self.turns[host].state.boot_id for host, each in reports.items() if each.get("unreachable")}
        self._note_errors({host: each for host, each in reports.items() if host not in cut_off})
        rebooting = {host: each["rebooting"] for host, each in reports.items() if each.get("rebooting")}
        waits = {
            host: AwaitBoot(boot_id, self.turns[host].wanted.reboot_timeout)
            for host, boot_id in {**cut_off, **rebooting}.items()
        }
        self.lost |= set(waits) - set(self._attempt("Wait for the new boot", waits))

    def _bring_back(self, has_worked: bool) -> None:
        run, calls = self.run, {}
        for host, turn in self.turns.items():
            is_done = (has_worked if turn.has_work else turn.is_done) and host not in self.errors
            canary = run.settings(Rollout)[host].canary if self.batch.is_canary and is_done else None
            if host not in self.lost:
                calls[host] = call_for(run, host, "return", _RETURNED, is_done=is_done, canary=canary)
        back = self._attempt("Start what is stopped, and prove the host", calls)
        for host, report in back.items():
            self._note_back(host, report)
        nodes = {host: self.turns[host].state.node for host in back if self.turns[host].state.node}
        boot_ids = {host: back[host]["boot_id"] for host in nodes}
        is_leftover = any(turn.state.is_away for turn in self.turns.values())
        unreleased = self.batch.drainer.release(run, next(iter(nodes), ""), nodes, boot_ids, is_leftover)
        for host in list(self.errors):
            state = unreleased.get(host, "It is back in service.") if host in back else self._left_away(host)
            self.errors[host] += f" {state}"
        self.errors = {**unreleased, **self.errors}

    def _note_back(self, host: str, report: Json) -> None:
        run, settings = self.run, self.run.settings(Rollout)[host]
        if report["changed"]:
            run.outcome.note_done(host, "rebooted and proved" if report["has_rebooted"] else "proved")
        if report["reboot_reason"] and host not in self.errors:
            run.outcome.conclusion.append(f"{host} still needs a reboot, since {report['reboot_reason']}.")
        pauses = settings.always_pauses or APISERVER in report["restarted"]
        run.once(order.begin_pause, settings.pause if pauses else 0)

    def _left_away(self, host: str) -> str:
        state = self.turns[host].state
        left = [*(["stays cordoned"] if state.node else []), *(["holds the cluster's lock"] if state.is_member else [])]
        return f"{host} {' and '.join(left) or 'is not proved'} until it is repaired and this playbook is run again."

    def _attempt(self, title: str, work: Mapping[str, Work]) -> Reports:
        """Return the reports that tell of success, and note the other hosts' errors."""
        reports = self.run.attempt(title, work)
        self._note_errors(reports)
        return {host: report for host, report in reports.items() if not has_failed(report)}

    def _note_errors(self, reports: Reports) -> None:
        for host, report in reports.items():
            if has_failed(report):
                self.errors[host] = " ".join(filter(None, (self.errors.get(host), str(report.get("msg")))))
            if report.get("is_taken_over"):
                self.lost.add(host)
