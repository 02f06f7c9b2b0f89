"""One host's turn: lock, gate, write, restart what is stale, prove; and undo it if that fails."""

from __future__ import annotations

import contextlib
import os
from dataclasses import asdict
from typing import Sequence

from .. import clock
from ..clients.lock import ClusterLock
from ..config.components import APISERVER, ETCDS, KUBELET
from ..errors import Day2Error, describe
from ..node import marker
from ..node.journal import UNDO_SUFFIX, digest_at, is_undoing
from . import node_checks, reload, snapshots, survey
from .access import Access
from .agenda import Agenda, Order, agenda_for
from .attempt import Attempt
from .change import Feature
from .gate import Gate
from .locking import cluster_lock
from .outcome import Outcome
from .restart import Manner, Restarter
from .terms import Terms
from .undo import Undo
from .verify import require_fit


class Turn:
    def __init__(self, terms: Terms, order: Order, features: Sequence[Feature]) -> None:
        self.host, self.terms, self.order, self.features = terms.host, terms, order, features
        self.timeout, self.pause = terms.seconds("timeout"), terms.seconds("turn_pause")
        self.manner = Manner.of(terms)
        self.run_id = terms.run + (UNDO_SUFFIX if order.undo_run else "")
        self.outcome = Outcome(node_name=self.host.node_name)
        self._remarks: list[str] = []
        # The digest that each file had when the agenda was made.
        self._seen: dict[str, str] = {}

    def run(self) -> Outcome:
        began, outcome, check_mode, state = clock.now(), self.outcome, self.terms.check_mode, self.host.state
        try:
            with contextlib.ExitStack() as held:
                # In the middle of another run's turn, this host would look broken.
                if check_mode and self.terms.survey and os.path.isdir(state.folder):
                    held.enter_context(state.locked(4 * self.timeout))
                agenda = self._decide()
                if agenda and check_mode:
                    self._predict(agenda)
                elif agenda:
                    held.enter_context(state.locked(4 * self.timeout))
                    agenda = self._act(held)
        except (Day2Error, OSError) as error:
            untouched = "" if outcome.changed else f". Nothing was changed on {self.host.name} in this turn"
            outcome.warnings += self._remarks
            raise Day2Error(f"{describe(error).rstrip('. ')}{untouched}.", **asdict(outcome)) from None
        outcome.warnings += self._remarks
        outcome.seconds["total"] = round(clock.now() - began, 1)
        outcome.msg = _undone(agenda, self.order.undo_run, check_mode) + outcome.summary(check_mode)
        return outcome

    def _decide(self) -> Agenda:
        host, outcome = self.host, self.outcome
        sources = {os.path.realpath(each.source) for each in host.components.values() if each.source}
        self._seen = {path: digest_at(path) for path in sources if os.path.isfile(path)}
        host.observe()
        agenda = agenda_for(host, self.order, self.features)
        if agenda:
            marker.require_none(host.state)
        if self.terms.restart_policy == reload.RELOAD and agenda.to_load:
            reload.choose(self._access(agenda), agenda)
        self._seen = {**{write.path: digest_at(write.path) for write in agenda.writes}, **self._seen}
        outcome.changes = {}
        for change in (change for change in agenda.changes if change.component):
            outcome.changes.setdefault(change.component, []).extend(change.edits)
        outcome.lasting = {change.component: change.lasting for change in agenda.changes if change.lasting}
        outcome.reasons, outcome.warnings = {**agenda.restarts, **agenda.reloads}, list(agenda.warnings)
        outcome.topics, outcome.interrupted = agenda.topics, bool(agenda.unfinished)
        outcome.diff = survey.diff(host, agenda.changes)
        return agenda

    def _access(self, agenda: Agenda) -> Access:
        view = self.host.in_prospect(agenda.writes)
        return Access(self.host, view, hints=self.terms.api_servers, inventory=self.terms.inventory)

    def _restarter(self, lock: ClusterLock | None, agenda: Agenda) -> Restarter:
        return Restarter(Gate(self._access(agenda), lock, self.terms.allow_downtime), self.manner)

    def _require_fit(self, agenda: Agenda, access: Access, live_peers: bool) -> None:
        view = self.host.in_prospect(agenda.writes)
        waived = [*self.terms.allow_unsafe_flags, *agenda.waived]
        if KUBELET in agenda.settings:
            self._remarks += node_checks.require_pods_survive(access, view, self.terms, waived)
        require_fit(access, view, agenda.affected, live_peers=live_peers, waived=waived, awaited=agenda.awaited)

    def _with_companions(self, agenda: Agenda, restarter: Restarter) -> list[str]:
        names = restarter.with_companions(agenda.restarts, agenda.settings) if agenda.restarts else {}
        self.outcome.reasons = {**agenda.reloads, **names, **agenda.restarts}
        self.outcome.reloaded = [name for name in agenda.reloads if name not in names]
        return list(names)

    def _predict(self, agenda: Agenda) -> None:
        """Say what would happen. Unless a real turn follows, refuse as it would."""
        outcome, restarter = self.outcome, self._restarter(None, agenda)
        names = self._with_companions(agenda, restarter)
        if self.host.live and (agenda.affected or agenda.awaited):
            survey.note_standing(outcome, restarter.access)
        if not self.order.assumed:
            live_peers = outcome.quorum and not (self.terms.survey and self.terms.parallel)
            self._require_fit(agenda, restarter.access, live_peers)
        if not self.terms.survey and not outcome.down:
            for name in names:
                restarter.gate.require(name)
        outcome.warnings += survey.endpoint_warnings(restarter.gate, names)
        if self.terms.expects_drain and APISERVER in names:
            outcome.warnings += survey.drain_warnings(self.host.in_prospect(agenda.writes))
        members = (self.host.components[name] for name in ETCDS if name in names)
        outcome.leads = self.terms.expects_drain and any(map(restarter.gate.leads, members))
        outcome.changed, outcome.restarted = True, names
        self._note_files(agenda)

    def _act(self, held: contextlib.ExitStack) -> Agenda:
        """Whatever was waited for, or repaired, may have changed what is due. So it is decided anew after each."""
        lock = None
        while True:
            agenda = self._decide()
            is_worker = set(self.host.components) <= {KUBELET}
            if not lock and not is_worker and {*agenda.affected, *agenda.awaited} - {KUBELET}:
                lock = self._lock(agenda, held)
            elif is_undoing(agenda.unfinished):
                self._end_undo(agenda, self._restarter(lock, agenda))
            else:
                break
        restarter = held.enter_context(contextlib.closing(self._restarter(lock, agenda)))
        self._require_fit(agenda, restarter.access, live_peers=True)
        for name in self._with_companions(agenda, restarter):
            restarter.gate.require(name)
        self.outcome.snapshots = [
            snapshots.before_change(restarter.access, name) for name in ETCDS if name in agenda.settings
        ]
        if agenda:
            Attempt(self.terms, agenda, restarter, self.features, self._seen, self.outcome, self._remarks).make(
                self.run_id
            )
            self._note_files(agenda)
        if self.pause and APISERVER in self.outcome.restarted and restarter.gate.spare_api_servers():
            clock.sleep(self.pause)
        return agenda

    def _note_files(self, agenda: Agenda) -> None:
        self.outcome.why = {change.name: change.reason for change in agenda.changes if not change.component}
        self.outcome.installed = list(self.outcome.why)
        paths = (write.path for write in agenda.files if self.order.undo_run)
        self.outcome.put_back = [path for path in paths if not path.startswith(self.host.state.folder + "/")]

    def _lock(self, agenda: Agenda, held: contextlib.ExitStack) -> ClusterLock:
        lock = cluster_lock(self.terms, self._access(agenda), self.run_id)
        held.enter_context(lock.kept_alive())
        self.outcome.lock = "cluster" if lock.take() else "host"
        if lock.waited_for:
            self._remarks.append(f"{self.host.name} waited for the cluster's lock, held by {lock.waited_for}.")
        if lock.unavailable and self.terms.require_lock:
            raise Day2Error(
                f"etcd cannot hold the cluster's lock ({lock.unavailable}). Run day2.kubeadm.renew from a controller"
            )
        if lock.unavailable:
            self._remarks.append(
                f"etcd cannot hold the cluster's lock ({lock.unavailable}), so only {self.host.name} is locked. Start"
                " no other run meanwhile."
            )
        return lock

    def _end_undo(self, agenda: Agenda, restarter: Restarter) -> None:
        undo = Undo(restarter, agenda.unfinished, self.features)
        self.outcome.changed = True
        try:
            undo.run(agenda.awaited)
        finally:
            restarter.close()
            self.outcome.restarted = list(restarter.touched)
        self._remarks += undo.back.warnings
        self._remarks.append(
            f"The undo of run {agenda.unfinished[-1].run} had been cut short on {self.host.name}. {undo.outcome([])}."
        )


def _undone(agenda: Agenda, runs: str, check_mode: bool) -> str:
    if not runs:
        return ""
    if not agenda.writes:
        return f"no file of run {runs} is left to put back; "
    return f"{'would put' if check_mode else 'put'} back the files of run {runs}; "
