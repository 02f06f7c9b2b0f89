"""One host's turn: gate, install, apply flags, restart what is stale, prove; and undo it if that fails."""

from __future__ import annotations

import contextlib
import time
from typing import Any

from ..clients.lock import ClusterLock
from ..config.components import ETCDS, KUBELET
from ..config.durations import duration
from ..errors import Day2Error, describe
from ..node import files, staging, staleness
from ..node.host import Host
from ..node.journal import DONE, UNDO_SUFFIX, UNDONE, Journal, new_run_id
from ..node.state import plain_name
from . import health, preview, snapshot
from .access import Access
from .gate import Gate
from .plan import Plan, plan_turn, plan_undo
from .proof import Proof, prove
from .restart import Restarter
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

    def run(self, check_mode: bool) -> dict[str, Any]:
        began = time.monotonic()
        try:
            plan = self._plan()
            if plan and check_mode:
                self._predict(plan)
            elif plan:
                with self.host.state.locked(4 * self.timeout):
                    self.host.observe()
                    self._act(self._plan())
        except (Day2Error, OSError) as error:
            message = describe(error).rstrip(". ")
            raise Day2Error(
                message + ("." if self.result["changed"] else ". Nothing was changed."), **self.result
            ) from None
        self.result["seconds"]["total"] = round(time.monotonic() - began, 1)
        return {**self.result, "msg": _summary(self.result, check_mode)}

    def _plan(self) -> Plan:
        plan = plan_turn(self.host, self.options)
        self.result.update(
            changes=plan.changes,
            reasons=plan.restarts,
            lasting=plan.lasting,
            warnings=list(plan.warnings),
            diff=preview.diff(self.host, plan),
        )
        return plan

    def _restarter(self, lock: ClusterLock | None, access: Access) -> Restarter:
        gate = Gate(access, lock, self.options["allow_downtime"])
        return Restarter(gate, self.timeout, self.drain)

    def _predict(self, plan: Plan) -> None:
        """Say what would happen. Unless a real turn follows, refuse as it would."""
        view = self.host.in_prospect(plan.writes)
        access = Access(self.host, view, hints=self.options.get("api_servers") or [])
        restarter = self._restarter(None, access)
        names = restarter.with_companions(plan.restarts, plan.settings) if self.host.live else []
        self.result.update(preview.standing(restarter.gate, names) if self.host.live else {})
        if not self.options.get("assume_changed"):
            require_fit(access, view, plan.restarts, live_peers=self.result.get("quorum", True))
        if not self.options.get("survey") and not self.result["down"]:
            for name in names:
                restarter.gate.require(name)
        self.result["warnings"] += preview.endpoint_warnings(restarter.gate, names)
        self.result.update(changed=True, work=True, restarted=names, installed=plan.installs)

    def _act(self, plan: Plan) -> None:
        view = self.host.in_prospect(plan.writes)
        access = Access(self.host, view, hints=self.options.get("api_servers") or [])
        awaited = [
            name for journal in plan.unfinished for name in journal.index["restarts"] if name in self.host.components
        ]
        shared = set(plan.restarts).union(awaited) - {KUBELET}
        etcd = access.etcd() or access.etcd(ETCDS[1])
        if etcd and shared:
            # The lock must be kept alive through the other members while this one is down.
            with contextlib.suppress(Day2Error):
                etcd.members()
        lock = ClusterLock(etcd, f"{self.host.name} (run {self.run_id})", 4 * self.timeout)
        with lock if shared else contextlib.nullcontext():
            if shared:
                self._take(lock)
            restarter = self._restarter(lock, access)
            require_fit(access, view, plan.restarts)
            for name in restarter.with_companions(plan.restarts, plan.settings) if plan.restarts else ():
                restarter.gate.require(name)
            self.result["snapshots"] = [snapshot.before_change(access, name) for name in ETCDS if name in plan.settings]
            self._change(plan, restarter, awaited)

    def _take(self, lock: ClusterLock) -> None:
        self.result["lock"] = "cluster" if lock.take() else "host"
        if lock.waited_for:
            self.result["warnings"].append(
                f"{self.host.name} waited for the cluster's lock, held by {lock.waited_for}."
            )
        if lock.unavailable and self.options.get("require_lock"):
            raise Day2Error(
                f"etcd cannot hold the cluster's lock ({lock.unavailable}). Run day2.kubeadm.renew from a controller"
            )
        if lock.unavailable:
            self.result["warnings"].append(
                f"etcd cannot hold the cluster's lock ({lock.unavailable}), so only {self.host.name} is locked. Start"
                " no other run meanwhile."
            )

    def _change(self, plan: Plan, restarter: Restarter, awaited: list[str]) -> None:
        host, access = self.host, restarter.access
        down = [
            name
            for name, each in host.components.items()
            if name not in awaited and plan.restarts and health.trouble(access, each)
        ]
        staleness.record(host, host.components.values())
        journal = Journal(host.state, self.run_id)
        journal.index["restarts"] = list(plan.restarts)
        self.result.update(changed=bool(plan), down=down)
        try:
            for earlier in plan.unfinished:
                earlier.finish_writing()
            journal.apply(plan.files)
            host.observe()
            if plan.restarts:
                restarter.restart(
                    plan.restarts, plan.settings, journal.apply, [name for name in down if name not in plan.restarts]
                )
            prove([Proof(access, name, must_be_new=False, may_be_stale=True) for name in awaited], self.timeout)
        except (Day2Error, OSError) as error:
            left = self._undo([*plan.unfinished, journal], restarter, down, awaited)
            cause = describe(error).rstrip(". ")
            raise Day2Error(cause + ("" if cause.endswith("\n") else ". ") + left) from None
        finally:
            self.result.update(restarted=restarter.touched, backup=journal.folder if journal.index["entries"] else "")
            self.result["seconds"].update(restarter.seconds)
        for each in (*plan.unfinished, journal):
            each.close(DONE)
        staging.sweep(host.state)
        self.result["installed"] = plan.installs

    def _undo(self, journals: list[Journal], restarter: Restarter, hopeless: list[str], awaited: list[str]) -> str:
        """Put back what this turn wrote, and say what state that leaves."""
        host, journal, back = self.host, journals[-1], Plan()
        if not any(each.index["entries"] for each in journals):
            return (
                "This run wrote no file here, so it has nothing to undo. Repair the cause, then run again; no further"
                " host was touched"
            )
        try:
            host.observe()
            plan_undo(host, back, journals)
            self.result["warnings"] += back.warnings
            for each in journals:
                each.stop_writing()
            files.place_all(back.files)
            host.observe()
            touched = [name for name in host.components if name in (*restarter.touched, *awaited)]
            access = restarter.access
            names = [
                name
                for name in touched
                if name in back.settings
                or staleness.reason(host, host.components[name])
                or health.trouble(access, host.components[name])
            ]
            restarter.restart(names, back.settings, files.place_all, hopeless)
        except (Day2Error, OSError) as error:
            return (
                f"Undoing the change failed too: {describe(error).rstrip('. ')}. The old files are in {journal.folder}."
                " The next run tries again; no further host was touched"
            )
        for each in journals:
            each.close(UNDONE)
        self.result["rolled_back"] = True
        still = (
            f"{', '.join(hopeless)} was down before, too"
            if set(hopeless) & set(touched)
            else f"{host.name} is healthy again"
        )
        return (
            f"The change was rolled back, and {still}. No further host was touched. Correct the cause, then run again"
        )


def _summary(result: dict[str, Any], check_mode: bool) -> str:
    seconds = result["seconds"]
    if not result["restarted"]:
        return "nothing to restart"
    if check_mode:
        return f"would restart {', '.join(result['restarted'])}"
    each = ", ".join(f"{name} ({seconds[name]}s)" if name in seconds else name for name in result["restarted"])
    return f"restarted {each}; {seconds['total']}s in all"
