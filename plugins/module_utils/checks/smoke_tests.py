"""Run the smoke tests before a turn's first write, and again when its components are proved."""

from __future__ import annotations

import contextlib
import logging
from typing import Collection, Iterator, Mapping, Sequence

from .. import clock, progress
from ..clients import http
from ..clients.kube import Api
from ..cluster.access import Access
from ..cluster.api_servers import OtherApiServers
from ..config.components import APISERVER, LEASE_HOLDERS
from ..config.flag_changes import Edit
from ..config.flag_rules import how_to_override
from ..errors import Day2Error
from ..node.component import Component
from ..node.host import Host
from . import health, leader_check
from .leader_work import WORK, Work
from .proof import failure
from .smoke_requests import ExtraSmokeTests, Inconclusive, SmokeTest, smoke_tests_for
from .verdicts import FAILED_BEFORE, NOT_OURS, PASSED, SKIPPED, WAIVED

log = logging.getLogger(__name__)

# A server that has just got ready may not yet know its webhooks, or have reached a kubelet that has just restarted.
PATIENCE = 15
# While the only API server was away, the webhooks' pods may have restarted.
PATIENCE_ALONE = 120
# One failure says nothing: a server that finds its client certificate renewed drops its connections, the new one too.
SECOND_CHANCE = 1
# For a leader that has been at work all along.
PATIENCE_BEFORE = 10


class SmokeTests:
    def __init__(
        self, others: OtherApiServers, waived: Collection[str], extra: Sequence[ExtraSmokeTests], run_id: str
    ) -> None:
        self._others, self._access, self._host, self._waived = others, others.access, others.access.host, waived
        self._extra, self._run_id = extra, run_id
        self._tests: list[SmokeTest] = []
        self._peers: list[Api] = []
        self._edits: Mapping[str, Sequence[Edit]] = {}
        # For the controller-manager and the scheduler, the digest of the new files that are to be tried.
        self._new_files: dict[str, str] = {}
        # What must hold afterwards, by name. The journal keeps it, for a run that has to finish this turn.
        self.required: list[str] = []
        self.verdicts: dict[str, str] = {}
        self.warnings: list[str] = []
        self.seconds: dict[str, float] = {}

    @contextlib.contextmanager
    def _timed(self) -> Iterator[None]:
        began = clock.now()
        yield
        self.seconds["witnesses"] = round(self.seconds.get("witnesses", 0) + clock.now() - began, 1)

    def before(self, view: Host, edits: Mapping[str, Sequence[Edit]], earlier: Collection[str]) -> None:
        """Run the tests, and require those that pass. `earlier` names those that an interrupted turn had required."""
        own, self._edits, self.required = self._access.api(), edits, list(earlier)
        if own and self._host.live:
            with self._timed():
                self._choose(own, view, earlier)

    def after(self, api_was_down: bool) -> None:
        """Run the required tests and the leader checks. Raise if one fails."""
        api = self._access.api()
        if api and self.required and api_was_down and health.error_of(self._access, self._host.components[APISERVER]):
            self._skip("its API server is down")
        elif api and self.required:
            with self._timed():
                self._require(api, self.required)
                self._try_leaders(api, [name for name in LEASE_HOLDERS if _leader(name) in self.required])

    def again(self) -> None:
        """Repeat the tests that have passed, for the canary. Raise if one fails."""
        api = self._access.api()
        if api and PASSED in self.verdicts.values():
            self._require(api, [name for name, verdict in self.verdicts.items() if verdict == PASSED])

    def _choose(self, own: Api, view: Host, earlier: Collection[str]) -> None:
        progress.waiting_for("the smoke tests before the turn")
        self._peers = self._others.ready()
        api = next(iter(self._peers), None) if own.health_error() else own
        if not api:
            self._skip("no API server was ready before it")
            return
        self._tests = list(smoke_tests_for(self._access, view, api, self._peers, self._extra))
        for test, error in zip(self._tests, _errors(self._tests, api)):
            if not error:
                self.required.append(test.name)
            elif test.name not in earlier:
                self._note_failed_before(test, error)
        for name in LEASE_HOLDERS:
            self._choose_for_leader(api, view, name)
        self.required = list(dict.fromkeys(self.required))
        log.debug("smoke tests required after the turn: %s", self.required)

    def _choose_for_leader(self, api: Api, view: Host, name: str) -> None:
        """Require the leader check if the new settings are untried, and its work if the present leader does it."""
        work = WORK[name]
        digest = leader_check.new_files(self._host, view, name, self._edits.get(name, ()), self._run_id)
        if digest and not leader_check.has_tried(api, name, digest):
            self._new_files[name] = digest
        is_due = name in self._new_files or leader_check.is_due(self._host, api, name, self._edits)
        if is_due:
            self.required.append(_leader(name))
        try:
            if is_due and work.name not in self.required:
                is_waived = self._is_leader_waived(name) or work.name in self._waived
                error = "" if is_waived else work.error(api, self._host.node_name, PATIENCE_BEFORE)
                if error:
                    self._note_failed_before(work, error)
                else:
                    self.required.append(work.name)
        except Inconclusive as error:
            self._note_failed_before(work, str(error))
        finally:
            # In every turn, since one that was killed may have left its object.
            self._delete_object(api, work)

    def _require(self, api: Api, names: Collection[str]) -> None:
        waiting, began = [each for each in self._tests if each.name in names], clock.now()
        while waiting:
            failing = [(each, error) for each, error in zip(waiting, _errors(waiting, api)) if error]
            self.verdicts.update(dict.fromkeys((each.name for each in waiting), PASSED))
            if failing:
                progress.waiting_for(f"the smoke test {failing[0][0].name} to pass: {failing[0][1]}")
            waited = clock.now() - began
            unsure = [(each, error) for each, error in failing if isinstance(error, Inconclusive)]
            sure = [(each, error) for each, error in failing if not isinstance(error, Inconclusive)]
            waiting = [each for each, error in sure if not self._is_excused(each, error, waited)]
            # Nothing waits for an inconclusive test, but it is repeated for as long as others are.
            if waiting:
                waiting += [each for each, _ in unsure]
            else:
                for each, error in unsure:
                    self._note_inconclusive(each, error)

    def _is_excused(self, test: SmokeTest, error: Day2Error, waited: float) -> bool:
        """Say whether a failed test is excused, or return False to have it repeated. Raise if it fails the turn."""
        # With no other API server to compare, only a changed flag can be blamed for what lies outside.
        is_alone = test.outside and not self._peers
        has_flags = bool(self._edits.get(APISERVER))
        if {test.name, *test.flags} & set(self._waived):
            verdict = WAIVED
        elif test.may_lag and waited < (PATIENCE_ALONE if is_alone and has_flags else PATIENCE):
            return False
        elif (is_alone and not has_flags) or (test.outside and self._peers and _errors([test], self._peers[0])[0]):
            verdict = NOT_OURS
        else:
            self.verdicts[test.name] = "failed"
            raise Day2Error(
                f"{APISERVER} on {self._host.name} is ready, but fails the smoke test {test.name} ({test.claim}):"
                f" {error}."
                f" {how_to_override(self._flag_to_override(APISERVER, test.flags) or test.name)}"
            )
        self.verdicts[test.name] = verdict
        self._warn(test, f"fails after its turn ({verdict}): {error}")
        return True

    def _try_leaders(self, api: Api, names: Sequence[str]) -> None:
        waived = [name for name in names if self._is_leader_waived(name)]
        self.verdicts.update({_leader(name): WAIVED for name in waived})
        tried = [name for name in names if name not in waived]
        led = leader_check.run(self._access, api, tried, self.warnings)
        self.verdicts.update({_leader(name): PASSED if name in led else SKIPPED for name in tried})
        for name in names:
            work, component = WORK[name], self._host.components.get(name)
            if work.name not in self.required:
                continue
            if name in waived or work.name in self._waived:
                self.verdicts[work.name] = WAIVED
            elif component and (name in led or not leader_check.elects(component)):
                self._require_work(api, component)
            else:
                self.verdicts[work.name] = SKIPPED
        for name in led:
            if name in self._new_files:
                leader_check.note_tried(api, name, self._new_files[name])

    def _require_work(self, api: Api, component: Component) -> None:
        work = WORK[component.name]
        try:
            error = work.error(api, self._host.node_name, work.seconds)
        except Inconclusive as unsure:
            self._note_inconclusive(work, unsure)
            return
        finally:
            self._delete_object(api, work)
        self.verdicts[work.name] = "failed" if error else PASSED
        if error:
            raise failure(
                component,
                f"{component.name} on {self._host.name} leads, but fails the smoke test {work.name} ({work.claim}):"
                f" {error}. {how_to_override(work.name)}",
            )

    def _delete_object(self, api: Api, work: Work) -> None:
        try:
            work.delete(api, self._host.node_name)
        except Day2Error as error:
            self._warn(work, f"may have left its object, which this host's next turn deletes: {error}")

    def _is_leader_waived(self, name: str) -> bool:
        changing = [each["name"] for each in self._edits.get(name, ())]
        return bool({_leader(name), *changing} & {*self._waived})

    def _flag_to_override(self, component: str, flags: Collection[str]) -> str:
        return next((each["name"] for each in self._edits.get(component, ()) if each["name"] in flags), "")

    def _note_failed_before(self, test: SmokeTest | Work, error: object) -> None:
        self.verdicts[test.name] = FAILED_BEFORE
        if isinstance(test, SmokeTest) and test.may_be_off:
            log.debug("the smoke test %s is not required: %s", test.name, error)
        else:
            self._warn(test, f"failed before its turn, and is not required: {error}")

    def _note_inconclusive(self, test: SmokeTest | Work, error: Day2Error) -> None:
        self.verdicts[test.name] = SKIPPED
        self._warn(test, f"could not be judged after its turn: {error}")

    def _warn(self, test: SmokeTest | Work, what: str) -> None:
        log.debug("the smoke test %s %s", test.name, what)
        self.warnings.append(f"On {self._host.name}, the smoke test {test.name} ({test.claim}) {what}.")

    def _skip(self, why: str) -> None:
        log.debug("the smoke tests are skipped, since %s", why)
        self.warnings.append(f"The smoke tests were skipped in {self._host.name}'s turn, since {why}.")


def require_all(access: Access, seconds: float, waived: Collection[str], extra: Sequence[ExtraSmokeTests]) -> list[str]:
    """Wait until every smoke test passes, and return their names. Use this if there is no earlier state to compare."""
    others, began = OtherApiServers(access), clock.now()
    while True:
        api = access.ready_api()
        tests = smoke_tests_for(access, access.host, api, others.ready(), extra, thorough=True)
        due = [each for each in tests if each.name not in waived and not each.only_compared]
        failing = [(each, error) for each, error in zip(due, _errors(due, api)) if error]
        if not failing:
            return [each.name for each in due]
        test, error = failing[0]
        progress.waiting_for(f"the smoke test {test.name} to pass: {error}")
        if clock.now() - began > seconds:
            raise Day2Error(
                f"{APISERVER} fails the smoke test {test.name} ({test.claim}): {error}. {how_to_override(test.name)}"
            )
        clock.sleep(1)


def _errors(tests: Sequence[SmokeTest], api: Api) -> list[Day2Error | None]:
    """Run the tests side by side, and return the error of each, or None if it passes."""

    def error_of(test: SmokeTest) -> Day2Error | None:
        began = clock.now()
        while True:
            try:
                test.ask(api)
                return None
            except Day2Error as error:
                if not test.may_lag or clock.now() - began > SECOND_CHANCE:
                    return error
            clock.sleep(SECOND_CHANCE / 10)

    return http.in_parallel(error_of, tests)


def _leader(component: str) -> str:
    return f"leader-{component}"
