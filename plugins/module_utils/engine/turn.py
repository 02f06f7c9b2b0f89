"""One host's turn: lock, gate, write, restart what is stale, prove; and undo it if that fails."""

from __future__ import annotations

import contextlib
import logging
import os
from dataclasses import asdict
from typing import Sequence

from .. import clock, progress
from ..checks import trial
from ..checks.verify import require_fit
from ..clients.lock import ClusterLock
from ..cluster import snapshots
from ..cluster.access import Access
from ..config.components import APISERVER, ETCDS, KUBELET
from ..errors import Day2Error, describe
from ..node import marker
from ..node.journal import UNDO_SUFFIX, digest_at, is_undoing
from . import reload, survey
from .attempt import Attempt
from .change import Feature
from .gate import Gate
from .host_plan import HostPlan, TurnRequest, host_plan_for
from .locking import cluster_lock, on_this_host
from .outcome import Outcome
from .restart import Restarter, RestartOptions
from .rollout_options import RolloutOptions
from .undo import Undo

log = logging.getLogger(__name__)


class Turn:
    def __init__(self, options: RolloutOptions, request: TurnRequest, features: Sequence[Feature]) -> None:
        self.host, self.options, self.request, self.features = options.host, options, request, features
        self.pause = options.seconds("turn_pause")
        self.restart_options = RestartOptions.of(options)
        self.run_id = options.run + (UNDO_SUFFIX if request.undo_run else "")
        self.outcome = Outcome(node_name=self.host.node_name)
        self._remarks: list[str] = []
        # The digest that each file had when the plan was made.
        self._seen: dict[str, str] = {}

    def run(self) -> Outcome:
        began, outcome, check_mode, state = clock.now(), self.outcome, self.options.check_mode, self.host.state
        try:
            with contextlib.ExitStack() as held:
                # In the middle of another run's turn, this host would seem broken.
                if check_mode and self.options.survey and os.path.isdir(state.folder):
                    held.enter_context(on_this_host(self.options))
                plan = self._decide()
                if plan and check_mode:
                    self._predict(plan)
                elif plan:
                    held.enter_context(on_this_host(self.options))
                    plan = self._act(held)
        except (Day2Error, OSError) as error:
            untouched = "" if outcome.changed else f". Nothing was changed on {self.host.name} in this turn"
            outcome.warnings += self._remarks
            raise Day2Error(f"{describe(error).rstrip('. ')}{untouched}.", **asdict(outcome)) from None
        outcome.warnings += self._remarks
        outcome.seconds["total"] = round(clock.now() - began, 1)
        outcome.msg = _undone(plan, self.request.undo_run, check_mode) + outcome.summary(check_mode)
        return outcome

    def _decide(self) -> HostPlan:
        """Read the host anew, plan the turn, and note the plan in the outcome."""
        host, outcome = self.host, self.outcome
        sources = {os.path.realpath(each.source) for each in host.components.values() if each.source}
        self._seen = {path: digest_at(path) for path in sources if os.path.isfile(path)}
        host.observe()
        plan = host_plan_for(host, self.request, self.features)
        if plan:
            marker.require_none(host.state)
        if self.options.restart_policy == reload.RELOAD and plan.to_load:
            reload.choose(self._access(plan), plan, self.features)
        self._seen = {**{write.path: digest_at(write.path) for write in plan.writes}, **self._seen}
        outcome.changes = {}
        for change in plan.changes:
            if change.component:
                outcome.changes.setdefault(change.component, []).extend(change.edits)
        outcome.lasting = {change.component: change.lasting for change in plan.changes if change.lasting}
        outcome.reasons, outcome.warnings = {**plan.restarts, **plan.reloads}, list(plan.warnings)
        outcome.topics, outcome.interrupted = plan.topics, bool(plan.unfinished)
        outcome.diff = survey.diff(host, plan.changes)
        log.debug("planned restarts: %s; reloads: %s", plan.restarts, plan.reloads)
        log.debug(
            "planned writes: %s; interrupted turns: %d", [each.path for each in plan.writes], len(plan.unfinished)
        )
        return plan

    def _access(self, plan: HostPlan) -> Access:
        view = self.host.as_it_will_be(plan.writes)
        return Access(self.host, view, hints=self.options.api_servers, inventory=self.options.inventory)

    def _restarter(self, lock: ClusterLock | None, plan: HostPlan) -> Restarter:
        gate = Gate(self._access(plan), lock, self.options.allow_downtime, self.options.is_recovery)
        return Restarter(gate, self.restart_options, self.features)

    def _require_fit(self, plan: HostPlan, access: Access, live_peers: bool) -> None:
        view = self.host.as_it_will_be(plan.writes)
        waived = [*self.options.allow_unsafe_flags, *plan.waived]
        for feature in self.features:
            self._remarks += feature.require_preconditions(access, view, plan.settings, self.options, waived)
        checks = [feature.against_restart for feature in self.features]
        require_fit(
            access, view, plan.affected, live_peers=live_peers, waived=waived, awaited=plan.awaited, extra_checks=checks
        )

    def _require_trial_start(self, plan: HostPlan) -> None:
        """Try what the turn restarts or reloads. An undo is not tried, since nothing may stand in its way."""
        if not self.options.is_surveyed and not self.request.undo_run and not is_undoing(plan.unfinished):
            waived = self.options.allow_unsafe_flags
            self._remarks += trial.require_start(self.host, plan.writes, plan.affected, waived, self.request.assumed)

    def _with_companions(self, plan: HostPlan, restarter: Restarter) -> list[str]:
        names = restarter.with_companions(plan.restarts, plan.settings) if plan.restarts else {}
        self.outcome.reasons = {**plan.reloads, **names, **plan.restarts}
        self.outcome.reloaded = [name for name in plan.reloads if name not in names]
        return list(names)

    def _predict(self, plan: HostPlan) -> None:
        """Say what would happen. Unless a real turn follows, refuse as it would."""
        outcome, restarter = self.outcome, self._restarter(None, plan)
        names = self._with_companions(plan, restarter)
        if self.host.live and (plan.affected or plan.awaited):
            survey.note_health(outcome, restarter.access)
        if not self.request.assumed:
            live_peers = outcome.quorum and not (self.options.survey and self.options.parallel)
            self._require_fit(plan, restarter.access, live_peers)
        self._require_trial_start(plan)
        if not self.options.survey and not outcome.down:
            for name in names:
                restarter.gate.require(name)
        outcome.warnings += survey.endpoint_warnings(restarter.gate, names)
        if self.options.expects_drain and APISERVER in names:
            outcome.warnings += survey.drain_warnings(self.host.as_it_will_be(plan.writes))
        members = (self.host.components[name] for name in ETCDS if name in names)
        outcome.leads = self.options.expects_drain and any(map(restarter.gate.leads, members))
        outcome.changed, outcome.restarted = True, names
        self._note_files(plan)

    def _act(self, held: contextlib.ExitStack) -> HostPlan:
        """Take the cluster's lock, finish an interrupted undo, pass the gates, and make the change.

        A wait for the lock, or an undo, may change what is due. So the plan is made anew after each.
        """
        lock = None
        while True:
            plan = self._decide()
            is_worker = set(self.host.components) <= {KUBELET}
            if not lock and not is_worker and {*plan.affected, *plan.awaited} - {KUBELET}:
                lock = self._lock_cluster(plan, held)
            elif is_undoing(plan.unfinished):
                self._end_undo(plan, self._restarter(lock, plan))
            else:
                break
        restarter = held.enter_context(contextlib.closing(self._restarter(lock, plan)))
        away = restarter.gate.absent_host() if self.options.require_lock else None
        if away:
            raise Day2Error(f"{away}. The timer renews once that host is back")
        self._require_fit(plan, restarter.access, live_peers=True)
        self._require_trial_start(plan)
        for name in self._with_companions(plan, restarter):
            restarter.gate.require(name)
        self.outcome.snapshots = [
            snapshots.before_change(restarter.access, name) for name in ETCDS if name in plan.settings
        ]
        if plan:
            Attempt(self.options, plan, restarter, self.features, self._seen, self.outcome, self._remarks).run(
                self.run_id
            )
            self._note_files(plan)
        if self.pause and APISERVER in self.outcome.restarted and restarter.gate.other_api_servers.errors():
            progress.waiting_for(f"load balancers to take {APISERVER} back, for {self.pause:.0f}s")
            clock.sleep(self.pause)
        return plan

    def _note_files(self, plan: HostPlan) -> None:
        self.outcome.why = {change.name: change.reason for change in plan.changes if not change.component}
        self.outcome.removed = [write.path for write in plan.removals]
        self.outcome.installed = list(self.outcome.why)
        paths = (write.path for write in plan.files if self.request.undo_run)
        self.outcome.put_back = [path for path in paths if not path.startswith(self.host.state.folder + "/")]

    def _lock_cluster(self, plan: HostPlan, held: contextlib.ExitStack) -> ClusterLock:
        lock = cluster_lock(self.options, self._access(plan), self.run_id)
        held.enter_context(lock.kept_alive())
        progress.waiting_for("the cluster's lock")
        self.outcome.lock = "cluster" if lock.take() else "host"
        log.debug(
            "lock held: %s (waited for %r, etcd's error %r)", self.outcome.lock, lock.waited_for, lock.unavailable
        )
        if lock.waited_for:
            self._remarks.append(f"{self.host.name} waited for the cluster's lock, held by {lock.waited_for}.")
        if lock.unavailable and self.options.require_lock:
            raise Day2Error(
                f"etcd cannot hold the cluster's lock ({lock.unavailable}). Run day2.kubeadm.renew from a controller"
            )
        if lock.unavailable:
            self._remarks.append(
                f"etcd cannot hold the cluster's lock ({lock.unavailable}), so only {self.host.name} is locked. Start"
                " no other run meanwhile."
            )
        return lock

    def _end_undo(self, plan: HostPlan, restarter: Restarter) -> None:
        """Finish the undo that an earlier run began."""
        undo = Undo(restarter, plan.unfinished, self.features)
        self.outcome.changed = True
        try:
            undo.run(plan.awaited)
        finally:
            restarter.close()
            self.outcome.restarted = list(restarter.touched)
        self._remarks += undo.back.warnings
        self._remarks.append(
            f"The undo of run {plan.unfinished[-1].run} had been cut short on {self.host.name}. {undo.outcome([])}."
        )


def _undone(plan: HostPlan, runs: str, check_mode: bool) -> str:
    """Return the start of a rollback's message, or nothing for any other turn."""
    if not runs:
        return ""
    if not plan.writes:
        return f"no file of run {runs} is left to put back; "
    return f"{'would put' if check_mode else 'put'} back the files of run {runs}; "
