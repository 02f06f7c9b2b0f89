"""One host's turn: lock, gate, write, restart what is stale, prove; and undo it if that fails."""

from __future__ import annotations

import contextlib
import functools
import os
from dataclasses import asdict
from typing import Sequence

from .. import clock
from ..clients.lock import ClusterLock
from ..config.components import APISERVER, ETCDS, KUBELET
from ..config.durations import duration
from ..errors import Day2Error, describe
from ..node import files, secret_flags, staleness
from ..node.files import Write
from ..node.journal import DONE, UNDO_SUFFIX, Journal, digest_at, finish_writing, is_undoing
from . import canary, health, reload, snapshots, staging, stored, survey
from .access import Access
from .agenda import Agenda, Order, agenda_for
from .change import Feature
from .gate import Gate
from .hearing import Hearing
from .outcome import Outcome
from .proof import Proof, prove
from .restart import Manner, Restarter
from .terms import Terms
from .undo import Undo
from .verify import require_fit


class Turn:
    def __init__(self, terms: Terms, order: Order, features: Sequence[Feature]) -> None:
        self.host, self.terms, self.order, self.features = terms.host, terms, order, features
        self.timeout, grace, self.canary, self.pause = (
            duration(getattr(terms, name), name).total_seconds()
            for name in ("timeout", "drain_grace", "canary", "turn_pause")
        )
        self.manner = Manner(self.timeout, grace, terms.fence)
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
        return Access(self.host, self.host.in_prospect(agenda.writes), hints=self.terms.api_servers)

    def _restarter(self, lock: ClusterLock | None, agenda: Agenda) -> Restarter:
        return Restarter(Gate(self._access(agenda), lock, self.terms.allow_downtime), self.manner)

    def _waived(self, agenda: Agenda) -> list[str]:
        return [*self.terms.allow_unsafe_flags, *(flag for change in agenda.changes for flag in change.waived)]

    def _require_fit(self, agenda: Agenda, access: Access, live_peers: bool) -> None:
        view = self.host.in_prospect(agenda.writes)
        require_fit(access, view, agenda.affected, live_peers=live_peers, waived=self._waived(agenda))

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
            self._change(agenda, restarter)
        if self.pause and APISERVER in self.outcome.restarted and restarter.gate.spare_api_servers():
            clock.sleep(self.pause)
        return agenda

    def _note_files(self, agenda: Agenda) -> None:
        self.outcome.why = {change.name: change.reason for change in agenda.changes if not change.component}
        self.outcome.installed = list(self.outcome.why)
        paths = (write.path for write in agenda.files if self.order.undo_run)
        self.outcome.put_back = [path for path in paths if not path.startswith(self.host.state.folder + "/")]

    def _lock(self, agenda: Agenda, held: contextlib.ExitStack) -> ClusterLock:
        access = self._access(agenda)
        etcd = access.etcd() or access.etcd(ETCDS[1])
        if etcd:
            # The lock must be kept alive through the other members while this one is down.
            with contextlib.suppress(Day2Error):
                etcd.members()
        lock = ClusterLock(etcd, f"{self.host.name} (run {self.run_id})", 4 * self.timeout)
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
        self._remarks.append(
            f"The undo of run {agenda.unfinished[-1].run} had been cut short on {self.host.name}. {undo.outcome([])}."
        )

    def _change(self, agenda: Agenda, restarter: Restarter) -> None:
        host, access = self.host, restarter.access
        awaited = [name for name in host.components if name in agenda.awaited]
        watched = [name for name in host.components if name not in awaited and agenda.affected]
        watched += [name for name in host.consumers if name in agenda.restarts]
        down = [name for name in watched if health.trouble(access, host.restartable[name])]
        hearing = Hearing(restarter.gate, self._waived(agenda))
        if agenda.affected or awaited:
            earlier = [name for journal in agenda.unfinished for name in journal.index.get("witnesses", [])]
            hearing.before(host.in_prospect(agenda.writes), self.outcome.changes, earlier)
        staleness.record(host, host.restartable.values())
        if any(change.edits for change in agenda.changes):
            secret_flags.remember(host.state, self.terms.secret_flags)
        journal = Journal(host.state, self.run_id)
        journal.index.update(restarts=list(agenda.restarts), topics=agenda.topics, planned=list(self.terms.planned))
        journal.index["witnesses"] = hearing.required
        journals, changed_before = [*agenda.unfinished, journal], self.outcome.changed
        self.outcome.changed, self.outcome.down = True, down
        try:
            self._seen.update(files.digests(finish_writing(agenda.unfinished)))
            self._write(journal, agenda.files)
            host.observe()
            self._load(agenda, restarter, journal, down)
            prove([Proof(access, name, may_be_stale=True) for name in awaited], self.timeout)
            hearing.after(APISERVER in down)
            self._watch(access, hearing, [*restarter.touched, *self.outcome.reloaded, *awaited], down)
        except (Day2Error, OSError) as error:
            self.outcome.changed = changed_before or bool(restarter.touched or _wrote(journals))
            left = self._undo(journals, restarter, down, awaited) if self.outcome.changed else ""
            cause = describe(error).rstrip(". ")
            raise Day2Error(cause + ("" if cause.endswith("\n") else ". ") + left) from None
        finally:
            touched = [*self.outcome.restarted, *restarter.touched]
            self.outcome.restarted = [name for name in host.restartable if name in touched]
            self.outcome.backup = journal.folder if _wrote([journal]) else ""
            self.outcome.seconds.update(restarter.seconds, **hearing.seconds)
            self.outcome.witnesses = hearing.verdicts
            self._remarks += [*restarter.warnings, *hearing.warnings]
        for each in journals:
            each.close(DONE)
        staging.sweep(host.state)
        stored.remember(host)
        self._note_files(agenda)

    def _load(self, agenda: Agenda, restarter: Restarter, journal: Journal, down: list[str]) -> None:
        """What has not reloaded after all is restarted. A consumer that was broken before holds up nothing."""
        names, outcome = list(agenda.restarts), self.outcome
        for name in [name for name in outcome.reloaded if not reload.is_proved(restarter.access, name)]:
            self._remarks.append(f"{name} on {self.host.name} did not take up its new certificates, so it restarts.")
            names.append(name)
        if names:
            outcome.reloaded = [each for each in outcome.reloaded if each not in names]
            hopeless = [name for name in down if name not in names or name in self.host.consumers]
            self._remarks += [
                f"{name} on {self.host.name} was unhealthy before its restart, which is therefore not proved."
                for name in hopeless
                if name in names
            ]
            restarter.restart(names, agenda.settings, functools.partial(self._write, journal, restart=True), hopeless)
            outcome.reloaded = [each for each in outcome.reloaded if each not in restarter.touched]

    def _watch(self, access: Access, hearing: Hearing, touched: list[str], down: list[str]) -> None:
        if self.canary and touched:
            began, names = clock.now(), dict.fromkeys([*self.host.components, *touched])
            canary.watch(access, [name for name in names if name not in down], self.canary, hearing.again)
            self.outcome.seconds["canary"] = round(clock.now() - began, 1)

    def _write(self, journal: Journal, writes: Sequence[Write], restart: bool = False) -> None:
        """Our locks do not bind a person with an editor, and a turn takes a minute."""
        edited = [write.path for write in writes if digest_at(write.path) != self._seen[write.path]]
        if edited:
            raise Day2Error(f"Someone changed {', '.join(edited)} during this turn, and that stays. Run again")
        journal.apply(writes, restart)
        self._seen.update(files.digests(writes))

    def _undo(self, journals: list[Journal], restarter: Restarter, hopeless: list[str], awaited: list[str]) -> str:
        """Put back what this turn wrote, and say what state that leaves."""
        if not _wrote(journals):
            return (
                "This run wrote no file here, so it has nothing to undo. Repair the cause, then run again; no further"
                " host was touched"
            )
        undo = Undo(restarter, journals, self.features)
        try:
            undo.run([*restarter.touched, *awaited], hopeless, self.outcome.reloaded)
        except Day2Error as error:
            return str(error)
        finally:
            self._remarks += undo.back.warnings
        self.outcome.rolled_back = True
        return f"{undo.outcome(hopeless)}. No further host was touched. Correct the cause, then run again"


def _wrote(journals: Sequence[Journal]) -> bool:
    return any(journal.index["entries"] for journal in journals)


def _undone(agenda: Agenda, runs: str, check_mode: bool) -> str:
    if not runs:
        return ""
    if not agenda.writes:
        return f"no file of run {runs} is left to put back; "
    return f"{'would put' if check_mode else 'put'} back the files of run {runs}; "
