"""One host's turn: gate, install, apply flags, restart what is stale, prove; and undo it if that fails."""

from __future__ import annotations

import contextlib
import os
import time
from typing import Any, Sequence

from ..clients.lock import ClusterLock
from ..config.components import ETCDS, KUBELET
from ..config.durations import duration
from ..errors import Day2Error, describe
from ..node import files, secret_flags, staleness
from ..node.files import Write
from ..node.host import Host
from ..node.journal import DONE, UNDO_SUFFIX, Journal, digest_at, finish_writing, is_undoing, new_run_id, pending
from ..node.state import plain_name
from . import health, snapshots, staging, survey
from .access import Access
from .agenda import Plan, plan_turn
from .gate import Gate
from .proof import Proof, prove
from .restart import Restarter
from .undo import Undo
from .verify import require_fit


def run(options: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    return Turn(Host.from_options(options), options).run(check_mode)


class Turn:
    def __init__(self, host: Host, options: dict[str, Any]) -> None:
        self.host, self.options = host, options
        self.timeout = duration(options["timeout"], "timeout").total_seconds()
        self.drain = duration(options["drain_grace"], "drain_grace").total_seconds()
        self.run_id = plain_name(options.get("run_id") or new_run_id(), "run_id") + (
            UNDO_SUFFIX if options.get("undo_run") else ""
        )
        self.result: dict[str, Any] = {
            "changed": False,
            "restarted": [],
            "installed": [],
            "changes": {},
            "reasons": {},
            "seconds": {},
            "lasting": {},
            "node_name": host.node_name,
            "down": [],
            "backup": "",
            "snapshots": [],
            "lock": "none",
            "rolled_back": False,
            "warnings": [],
            "diff": [],
        }
        self._remarks: list[str] = []
        # The digest that each file had when the plan was made.
        self._seen: dict[str, str] = {}

    def run(self, check_mode: bool) -> dict[str, Any]:
        began = time.monotonic()
        try:
            plan = self._plan()
            if plan and check_mode:
                self._predict(plan)
            elif plan:
                with self.host.state.locked(4 * self.timeout), contextlib.ExitStack() as held:
                    plan = self._act(held)
        except (Day2Error, OSError) as error:
            untouched = "" if self.result["changed"] else f". Nothing was changed on {self.host.name} in this turn"
            raise Day2Error(f"{describe(error).rstrip('. ')}{untouched}.", **self._result()) from None
        self.result["seconds"]["total"] = round(time.monotonic() - began, 1)
        undone = self.options.get("undo_run")
        return {**self._result(), "msg": _undone(plan, undone, check_mode) + _summary(self.result, check_mode)}

    def _result(self) -> dict[str, Any]:
        return {**self.result, "warnings": [*self.result["warnings"], *self._remarks]}

    def _plan(self) -> Plan:
        sources = {os.path.realpath(each.source) for each in self.host.components.values() if each.source}
        self._seen = {path: digest_at(path) for path in sources if os.path.isfile(path)}
        self.host.observe()
        plan = plan_turn(self.host, self.options)
        self._seen = {**{write.path: digest_at(write.path) for write in plan.writes}, **self._seen}
        self._seen.update(files.digests(pending(plan.unfinished)))
        self.result.update(
            changes=plan.changes,
            reasons=plan.restarts,
            lasting=plan.lasting,
            warnings=list(plan.warnings),
            diff=survey.diff(self.host, plan),
        )
        return plan

    def _access(self, plan: Plan) -> Access:
        return Access(self.host, self.host.in_prospect(plan.writes), hints=self.options.get("api_servers") or [])

    def _restarter(self, lock: ClusterLock | None, access: Access) -> Restarter:
        gate = Gate(access, lock, self.options["allow_downtime"])
        return Restarter(gate, self.timeout, self.drain)

    def _predict(self, plan: Plan) -> None:
        """Say what would happen. Unless a real turn follows, refuse as it would."""
        view, access = self.host.in_prospect(plan.writes), self._access(plan)
        restarter = self._restarter(None, access)
        names = restarter.with_companions(plan.restarts, plan.settings) if self.host.live else []
        self.result.update(survey.standing(restarter.gate, [*names, *plan.awaited]) if self.host.live else {})
        if not self.options.get("assume_changed"):
            require_fit(access, view, plan.restarts, live_peers=self.result.get("quorum", True))
        if not self.options.get("survey") and not self.result["down"]:
            for name in names:
                restarter.gate.require(name)
        self.result["warnings"] += survey.endpoint_warnings(restarter.gate, names)
        self.result.update(changed=True, work=True, restarted=names, installed=plan.installs)
        self.result.update(topics=plan.topics, interrupted=bool(plan.unfinished))

    def _act(self, held: contextlib.ExitStack) -> Plan:
        """Whatever was waited for, or repaired, may have changed what is due. So the plan is made anew after each."""
        lock = None
        while True:
            plan = self._plan()
            if not lock and {*plan.restarts, *plan.awaited} - {KUBELET}:
                lock = self._lock(plan, held)
            elif is_undoing(plan.unfinished):
                self._end_undo(plan, self._restarter(lock, self._access(plan)))
            else:
                break
        restarter = self._restarter(lock, self._access(plan))
        require_fit(restarter.access, self.host.in_prospect(plan.writes), plan.restarts)
        for name in restarter.with_companions(plan.restarts, plan.settings) if plan.restarts else ():
            restarter.gate.require(name)
        self.result["snapshots"] = [
            snapshots.before_change(restarter.access, name) for name in ETCDS if name in plan.settings
        ]
        if plan:
            self._change(plan, restarter)
        return plan

    def _lock(self, plan: Plan, held: contextlib.ExitStack) -> ClusterLock:
        access = self._access(plan)
        etcd = access.etcd() or access.etcd(ETCDS[1])
        if etcd:
            # The lock must be kept alive through the other members while this one is down.
            with contextlib.suppress(Day2Error):
                etcd.members()
        lock = held.enter_context(ClusterLock(etcd, f"{self.host.name} (run {self.run_id})", 4 * self.timeout))
        self.result["lock"] = "cluster" if lock.take() else "host"
        if lock.waited_for:
            self._remarks.append(f"{self.host.name} waited for the cluster's lock, held by {lock.waited_for}.")
        if lock.unavailable and self.options.get("require_lock"):
            raise Day2Error(
                f"etcd cannot hold the cluster's lock ({lock.unavailable}). Run day2.kubeadm.renew from a controller"
            )
        if lock.unavailable:
            self._remarks.append(
                f"etcd cannot hold the cluster's lock ({lock.unavailable}), so only {self.host.name} is locked. Start"
                " no other run meanwhile."
            )
        return lock

    def _end_undo(self, plan: Plan, restarter: Restarter) -> None:
        undo = Undo(restarter, plan.unfinished)
        self.result["changed"] = True
        try:
            undo.run(plan.awaited)
        finally:
            self.result["restarted"] = list(restarter.touched)
        self._remarks.append(
            f"The undo of run {plan.unfinished[-1].run} had been cut short on {self.host.name}. {undo.outcome([])}."
        )

    def _change(self, plan: Plan, restarter: Restarter) -> None:
        host, access = self.host, restarter.access
        awaited = [name for name in host.components if name in plan.awaited]
        down = [
            name
            for name, each in host.components.items()
            if name not in awaited and plan.restarts and health.trouble(access, each)
        ]
        staleness.record(host, host.components.values())
        if any(plan.changes.values()):
            secret_flags.remember(host.state, self.options.get("secret_flags") or [])
        journal = Journal(host.state, self.run_id)
        journal.index.update(
            restarts=list(plan.restarts), topics=plan.topics, planned=self.options.get("planned") or []
        )
        journals, changed_before = [*plan.unfinished, journal], self.result["changed"]
        self.result.update(changed=True, down=down)
        try:
            finish_writing(plan.unfinished)
            self._write(journal, plan.files)
            host.observe()
            if plan.restarts:
                hopeless = [name for name in down if name not in plan.restarts]
                restarter.restart(plan.restarts, plan.settings, lambda writes: self._write(journal, writes), hopeless)
            prove([Proof(access, name, must_be_new=False, may_be_stale=True) for name in awaited], self.timeout)
        except (Day2Error, OSError) as error:
            self.result["changed"] = changed_before or bool(restarter.touched or _wrote(journals))
            left = self._undo(journals, restarter, down, awaited) if self.result["changed"] else ""
            cause = describe(error).rstrip(". ")
            raise Day2Error(cause + ("" if cause.endswith("\n") else ". ") + left) from None
        finally:
            self.result["restarted"] = list(dict.fromkeys([*self.result["restarted"], *restarter.touched]))
            self.result["backup"] = journal.folder if _wrote([journal]) else ""
            self.result["seconds"].update(restarter.seconds)
            self._remarks += restarter.warnings
        for each in journals:
            each.close(DONE)
        staging.sweep(host.state)
        self.result["installed"] = plan.installs

    def _write(self, journal: Journal, writes: Sequence[Write]) -> None:
        """Our locks do not bind a person with an editor, and a turn takes a minute."""
        edited = [write.path for write in writes if digest_at(write.path) != self._seen[write.path]]
        if edited:
            raise Day2Error(f"Someone changed {', '.join(edited)} during this turn, and that stays. Run again")
        journal.apply(writes)
        self._seen.update(files.digests(writes))

    def _undo(self, journals: list[Journal], restarter: Restarter, hopeless: list[str], awaited: list[str]) -> str:
        """Put back what this turn wrote, and say what state that leaves."""
        if not _wrote(journals):
            return (
                "This run wrote no file here, so it has nothing to undo. Repair the cause, then run again; no further"
                " host was touched"
            )
        undo = Undo(restarter, journals)
        try:
            undo.run([*restarter.touched, *awaited], hopeless)
        except Day2Error as error:
            return str(error)
        finally:
            self._remarks += undo.back.warnings
        self.result["rolled_back"] = True
        return f"{undo.outcome(hopeless)}. No further host was touched. Correct the cause, then run again"


def _wrote(journals: Sequence[Journal]) -> bool:
    return any(journal.index["entries"] for journal in journals)


def _undone(plan: Plan, runs: str | None, check_mode: bool) -> str:
    if not runs:
        return ""
    if not plan.writes:
        return f"no file of run {runs} is left to put back; "
    return f"{'would put' if check_mode else 'put'} back the files of run {runs}; "


def _summary(result: dict[str, Any], check_mode: bool) -> str:
    seconds = result["seconds"]
    if not result["restarted"]:
        return "nothing to restart"
    if check_mode:
        return f"would restart {', '.join(result['restarted'])}"
    each = ", ".join(f"{name} ({seconds[name]}s)" if name in seconds else name for name in result["restarted"])
    return f"restarted {each}; {seconds['total']}s in all"
