"""The part of a turn that changes its host: write, restart and prove, or else undo."""

from __future__ import annotations

import functools
import logging
from dataclasses import dataclass
from typing import Sequence

from .. import clock
from ..checks import canary, health
from ..checks.proof import Proof, prove
from ..checks.smoke_tests import SmokeTests
from ..config.components import APISERVER, LEASE_HOLDERS
from ..errors import Day2Error, describe
from ..node import files, secret_flags, staleness
from ..node.files import Write
from ..node.journal import DONE, Journal, digest_at, finish_writing
from ..node.state_shapes import REQUIRED_SMOKE_TESTS
from . import reload, staging
from .change import Feature
from .host_plan import HostPlan
from .outcome import Outcome
from .restart import Restarter
from .rollout_options import RolloutOptions
from .undo import Undo

log = logging.getLogger(__name__)


@dataclass
class Attempt:
    options: RolloutOptions
    plan: HostPlan
    restarter: Restarter
    # Each may add smoke tests, a verification, and limits to the undo.
    features: Sequence[Feature]
    # The digest that each file should have: as when the plan was made, or as this turn has written it.
    expected_digests: dict[str, str]
    # The attempt fills in these two. `remarks` become warnings for the user.
    outcome: Outcome
    remarks: list[str]

    def run(self, run_id: str) -> None:
        """Write the files, restart and prove the components, and run the checks. On a failure, undo and raise."""
        host, plan, restarter, outcome = self.options.host, self.plan, self.restarter, self.outcome
        # The components that an interrupted turn had set out to restart.
        interrupted = [name for name in host.components if name in plan.awaited]
        to_precheck = [name for name in host.components if name not in interrupted] if plan.affected else []
        # Consumers are the other pods and units that load our certificates, such as kube-vip.
        to_precheck += [name for name in host.consumers if name in plan.restarts]
        down = [name for name in to_precheck if health.error_of(restarter.access, host.restartable[name])]
        log.debug("down before the turn: %s; awaited from an interrupted turn: %s", down, interrupted)
        waived = [*self.options.allow_unsafe_flags, *plan.waived]
        extra_tests = [each.smoke_tests for each in self.features]
        smoke_tests = SmokeTests(restarter.gate.other_api_servers, waived, extra_tests, run_id)
        if plan.affected or interrupted:
            earlier = [name for journal in plan.unfinished for name in journal.index.get(REQUIRED_SMOKE_TESTS, [])]
            smoke_tests.before(host.as_it_will_be(plan.writes), outcome.changes, earlier)
        verifications = [each.prepare_verification(restarter.access, plan.settings) for each in self.features]
        # Note which files each process has loaded, to tell afterwards which need a restart.
        staleness.record(host, host.restartable.values())
        if any(change.edits for change in plan.changes):
            secret_flags.remember(host.state, self.options.secret_flags)
        journal = Journal(host.state, run_id)
        # `topics` are the kinds of change, and `planned` the roll's hosts. They tell which later run finishes this one.
        journal.index.update(restarts=list(plan.restarts), topics=plan.topics, planned=list(self.options.planned))
        journal.index[REQUIRED_SMOKE_TESTS] = smoke_tests.required
        journal.index.update(paths_of=_paths_by_component(plan))
        journal.index["edited"] = {name: [each["name"] for each in edits] for name, edits in outcome.changes.items()}
        journals, changed_before = [*plan.unfinished, journal], outcome.changed
        outcome.changed, outcome.down = True, down
        try:
            self.expected_digests.update(files.digests(finish_writing(plan.unfinished)))
            self._write(journal, plan.files)
            host.observe()
            if plan.restarts and set(plan.restarts) <= {*LEASE_HOLDERS, *host.consumers}:
                # Only clients of the API server need a restart, so wait for the API server first.
                self._await([name for name in interrupted if name not in LEASE_HOLDERS])
            self._restart_and_reload(journal)
            self._await(interrupted)
            for verify in filter(None, verifications):
                self.remarks += verify(self.options.seconds("timeout"))
            smoke_tests.after(APISERVER in down)
            self._watch(smoke_tests, [*restarter.touched, *outcome.reloaded, *interrupted])
            self._write(journal, plan.removals)
        except (Day2Error, OSError) as error:
            log.debug("the turn has failed: %s", describe(error))
            outcome.changed = changed_before or bool(restarter.touched or _wrote(journals))
            undo_message = self._undo(journals, interrupted) if outcome.changed else ""
            cause = describe(error).rstrip(". ")
            raise Day2Error(cause + ("" if cause.endswith("\n") else ". ") + undo_message) from None
        finally:
            outcome.restarted = [name for name in host.restartable if name in (*outcome.restarted, *restarter.touched)]
            outcome.backup = journal.folder if _wrote([journal]) else ""
            outcome.seconds.update(restarter.seconds, **smoke_tests.seconds)
            # `witnesses` is the released name of the smoke tests' results.
            outcome.witnesses = smoke_tests.verdicts
            self.remarks += [*restarter.warnings, *smoke_tests.warnings]
        for each in journals:
            each.close(DONE)
        staging.sweep(host.state)
        for feature in self.features:
            feature.after_turn(host)

    def _await(self, names: list[str]) -> None:
        """Wait until the components that an interrupted turn had set out to restart are healthy."""
        prove(
            [Proof(self.restarter.access, name, may_be_stale=True) for name in names], self.options.seconds("timeout")
        )

    def _restart_and_reload(self, journal: Journal) -> None:
        """Restart what is due, and what has failed to reload. Do not wait for a consumer that was down before."""
        host, restarter, outcome = self.options.host, self.restarter, self.outcome
        not_reloaded = [
            name for name in outcome.reloaded if not reload.is_proved(restarter.access, name, self.features)
        ]
        names = [*self.plan.restarts, *not_reloaded]
        already_down = [name for name in outcome.down if name not in names or name in host.consumers]
        self.remarks += [f"{name} on {host.name} did not take up its new files by itself." for name in not_reloaded]
        self.remarks += [
            f"{name} on {host.name} was unhealthy, and is not proved." for name in already_down if name in names
        ]
        try:
            if names:
                write = functools.partial(self._write, journal, restart=True)
                restarter.restart(names, self.plan.settings, write, already_down)
        finally:
            outcome.reloaded = [name for name in outcome.reloaded if name not in restarter.touched]

    def _watch(self, smoke_tests: SmokeTests, touched: list[str]) -> None:
        """If this host is the canary, watch its components for the time that the operator has set."""
        began, seconds = clock.now(), self.options.seconds("canary")
        if seconds and touched:
            names = [name for name in {*self.options.host.components, *touched} if name not in self.outcome.down]
            canary.watch(self.restarter.access, sorted(names), seconds, smoke_tests.again)
            self.outcome.seconds["canary"] = round(clock.now() - began, 1)

    def _write(self, journal: Journal, writes: Sequence[Write], restart: bool = False) -> None:
        """Write the files, unless someone has edited them during the turn. Our locks do not stop an editor."""
        edited = [write.path for write in writes if digest_at(write.path) != self.expected_digests[write.path]]
        if edited:
            raise Day2Error(f"Someone changed {', '.join(edited)} during this turn, and that stays. Run again")
        log.debug("writing %s", [write.path for write in writes])
        journal.apply(writes, restart)
        self.expected_digests.update(files.digests(writes))

    def _undo(self, journals: list[Journal], interrupted: list[str]) -> str:
        """Put back what this turn wrote, and say what state that leaves."""
        if not _wrote(journals):
            return (
                "This run wrote no file here, so it has nothing to undo. Repair the cause, then run again; no further"
                " host was touched"
            )
        undo, already_down = Undo(self.restarter, journals, self.features), self.outcome.down
        try:
            undo.run([*self.restarter.touched, *interrupted], already_down, self.outcome.reloaded)
        except Day2Error as error:
            return str(error)
        finally:
            self.remarks += undo.back.warnings
        self.outcome.rolled_back = True
        return f"{undo.outcome(already_down)}. No further host was touched. Correct the cause, then run again"


def _paths_by_component(plan: HostPlan) -> dict[str, list[str]]:
    """Map each component to the files that no other change writes. Those can be undone alone.

    A removed file comes back with any component's old settings, which may name it.
    """
    changes, removed = plan.changes, [write.path for write in plan.removals]
    writers: dict[str, set[str]] = {}
    for change in changes:
        for write in change.writes:
            writers.setdefault(write.path, set()).add(change.component)
    names = dict.fromkeys(change.component for change in changes if change.component)
    return {name: [*(path for path in writers if writers[path] == {name}), *removed] for name in names}


def _wrote(journals: Sequence[Journal]) -> bool:
    return any(journal.index["entries"] for journal in journals)
