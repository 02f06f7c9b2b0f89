"""Hear the witnesses before a turn's first write, and again when its components are proved."""

from __future__ import annotations

import contextlib
from typing import Collection, Iterator, Mapping, Sequence

from .. import clock
from ..clients import http
from ..clients.kube import Api
from ..config.components import APISERVER, LEASE_HOLDERS
from ..config.flag_changes import Edit
from ..config.flag_rules import insisting
from ..errors import Day2Error
from ..node.host import Host
from . import health, probation
from .access import Access
from .gate import Gate
from .outcome import FAILED_BEFORE, NOT_OURS, PASSED, SKIPPED, WAIVED
from .witnesses import Witness, witnesses

# A server that has just got ready may not yet know its webhooks, or have reached a kubelet that has just restarted.
PATIENCE = 15
# While the only one was away, their pods may have restarted.
PATIENCE_ALONE = 120
# One failure says nothing: a server that finds its client certificate renewed drops its connections, the new one too.
SECOND_CHANCE = 1


class Hearing:
    def __init__(self, gate: Gate, waived: Collection[str]) -> None:
        self._gate, self._access, self._host, self._waived = gate, gate.access, gate.access.host, waived
        self._heard: list[Witness] = []
        self._peers: list[Api] = []
        self._edits: Mapping[str, Sequence[Edit]] = {}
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
        """`earlier` were required of a turn that was cut short."""
        own, self._edits, self.required = self._access.api(), edits, list(earlier)
        if own and self._host.live:
            with self._timed():
                self._choose(own, view, earlier)

    def after(self, api_was_down: bool) -> None:
        api = self._access.api()
        if api and self.required and api_was_down and health.trouble(self._access, self._host.components[APISERVER]):
            self._skip("its API server is down")
        elif api and self.required:
            with self._timed():
                self._require(api, self.required)
                self._try_leaders(api, [name for name in LEASE_HOLDERS if _leader(name) in self.required])

    def again(self) -> None:
        api = self._access.api()
        if api and PASSED in self.verdicts.values():
            self._require(api, [name for name, verdict in self.verdicts.items() if verdict == PASSED])

    def _choose(self, own: Api, view: Host, earlier: Collection[str]) -> None:
        self._peers = self._gate.ready_api_servers()
        api = next(iter(self._peers), None) if own.trouble() else own
        if not api:
            self._skip("no API server was ready before it")
            return
        self._heard = list(witnesses(self._access, view, api, self._peers))
        for witness, trouble in zip(self._heard, _troubles(self._heard, api)):
            if not trouble:
                self.required.append(witness.name)
            elif witness.name not in earlier:
                self.verdicts[witness.name] = FAILED_BEFORE
                self._warn(witness, f"failed before its turn, and is not required: {trouble}")
        leaders = [_leader(name) for name in LEASE_HOLDERS if probation.is_due(self._host, api, name, self._edits)]
        self.required = list(dict.fromkeys([*self.required, *leaders]))

    def _require(self, api: Api, names: Collection[str]) -> None:
        waiting, began = [each for each in self._heard if each.name in names], clock.now()
        while waiting:
            failing = [(each, trouble) for each, trouble in zip(waiting, _troubles(waiting, api)) if trouble]
            self.verdicts.update(dict.fromkeys((each.name for each in waiting), PASSED))
            waited = clock.now() - began
            waiting = [each for each, trouble in failing if not self._is_excused(each, trouble, waited)]

    def _is_excused(self, witness: Witness, trouble: str, waited: float) -> bool:
        # With no other API server to compare, only a changed flag can be blamed for what lies outside.
        is_alone = witness.outside and not self._peers
        has_flags = bool(self._edits.get(APISERVER))
        if {witness.name, *witness.flags} & set(self._waived):
            verdict = WAIVED
        elif witness.may_lag and waited < (PATIENCE_ALONE if is_alone and has_flags else PATIENCE):
            return False
        elif not has_flags if is_alone else witness.outside and _troubles([witness], self._peers[0])[0]:
            verdict = NOT_OURS
        else:
            self.verdicts[witness.name] = "failed"
            raise Day2Error(
                f"{APISERVER} on {self._host.name} is ready, but fails the witness {witness.name} ({witness.claim}):"
                f" {trouble}."
                f" {insisting(self._to_insist_on(APISERVER, witness.flags) or witness.name)}"
            )
        self.verdicts[witness.name] = verdict
        self._warn(witness, f"fails after its turn ({verdict}): {trouble}")
        return True

    def _try_leaders(self, api: Api, names: Sequence[str]) -> None:
        waived = [name for name in names if {_leader(name), self._to_insist_on(name, self._waived)} & {*self._waived}]
        self.verdicts.update({_leader(name): WAIVED for name in waived})
        tried = [name for name in names if name not in waived]
        led = probation.hold(self._access, api, tried, self.warnings)
        self.verdicts.update({_leader(name): PASSED if name in led else SKIPPED for name in tried})

    def _to_insist_on(self, component: str, flags: Collection[str]) -> str:
        return next((each["name"] for each in self._edits.get(component, ()) if each["name"] in flags), "")

    def _warn(self, witness: Witness, what: str) -> None:
        self.warnings.append(f"On {self._host.name}, the witness {witness.name} ({witness.claim}) {what}.")

    def _skip(self, why: str) -> None:
        self.warnings.append(f"The witnesses were skipped in {self._host.name}'s turn, since {why}.")


def require_all(access: Access, seconds: float, waived: Collection[str]) -> list[str]:
    """With no earlier state to compare, each that applies must come to hold. Returns their names."""
    gate, began = Gate(access, None, ""), clock.now()
    while True:
        api = access.ready_api()
        heard = witnesses(access, access.host, api, gate.ready_api_servers(), thorough=True)
        due = [each for each in heard if each.name not in waived]
        failing = [(each, trouble) for each, trouble in zip(due, _troubles(due, api)) if trouble]
        if not failing:
            return [each.name for each in due]
        if clock.now() - began > seconds:
            witness, trouble = failing[0]
            raise Day2Error(
                f"{APISERVER} fails the witness {witness.name} ({witness.claim}): {trouble}. {insisting(witness.name)}"
            )
        clock.sleep(1)


def _troubles(heard: Sequence[Witness], api: Api) -> list[str]:
    def trouble(witness: Witness) -> str:
        began = clock.now()
        while True:
            try:
                witness.ask(api)
                return ""
            except Day2Error as error:
                if not witness.may_lag or clock.now() - began > SECOND_CHANCE:
                    return str(error)
            clock.sleep(SECOND_CHANCE / 10)

    return http.in_parallel(trouble, heard)


def _leader(component: str) -> str:
    return f"leader-{component}"
