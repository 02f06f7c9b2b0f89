"""Wait until a component is proved: a new process, with the wanted settings, healthy several times in a row."""

from __future__ import annotations

import logging
from typing import Callable, Sequence

from .. import clock, progress
from ..cluster.access import Access
from ..config.components import ETCDS, KUBELET
from ..errors import Day2Error
from ..node import staleness, systemd
from ..node.component import Component
from ..node.logs import cannot_decrypt, relevant_lines
from ..node.processes import Process
from . import health
from .verify import kubelet_would_start

log = logging.getLogger(__name__)

STREAK = 3
POLL = 0.25
# A consumer with no probe can only be seen to stay up, so it is watched for longer.
NO_PROBE_STREAK = 12
# A container that restarted in the last ten minutes waits 10 s, then 20 s, and so on up to five minutes.
LONGEST_BACK_OFF = 25


def prove(
    proofs: Sequence[Proof], timeout: float, *, may_give_up: bool = True, on_wake: Callable[[], None] = lambda: None
) -> None:
    """Wait until all the proofs hold. `on_wake` is called if the kubelet is restarted, to end a back-off.

    With `may_give_up`, a component that keeps exiting fails before the timeout.
    Each round is judged by the time at its start, so that the first to fail is the one that the others depend on.
    """
    began, woken = clock.now(), False
    while True:
        overdue = timeout if clock.now() - began > timeout else None
        proofs = [proof for proof in proofs if not proof.holds(overdue, began, may_give_up)]
        if not proofs:
            return
        progress.waiting_for("; ".join(proof.status for proof in proofs))
        if not woken and any(proof.waits_for_kubelet() for proof in proofs):
            log.debug("restarting the kubelet, since a pod has been absent for over %ds", LONGEST_BACK_OFF)
            woken = True
            on_wake()
            systemd.restart(KUBELET)
        clock.sleep(POLL / 5 if any(proof.is_close for proof in proofs) and clock.now() - began < 30 else POLL)


class Proof:
    def __init__(
        self,
        access: Access,
        name: str,
        *,
        replaces: Process | None = None,
        may_be_stale: bool = False,
        streak: int = STREAK,
    ) -> None:
        self._access, self.name, self._old, self._may_be_stale = access, name, replaces, may_be_stale
        has_no_probe = name in access.host.consumers and not self.component.probes()
        self._needed = NO_PROBE_STREAK if has_no_probe else streak
        # Whether the component answers, and so may be ready at any moment.
        self.is_close = False
        # What the proof still waits for, with the latest error.
        self.status = f"{name} to be ready"
        self._starts_before = self.component.starts()
        self._starts: set[str] = set()
        self._proving: Process | None = None
        self._streak, self._last_seen, self._absent = 0, 0.0, 0.0

    @property
    def component(self) -> Component:
        return self._access.host.restartable[self.name]

    def holds(self, overdue: float | None, began: float, may_give_up: bool) -> bool:
        """Observe the component once more, and say whether it is proved. Raise if it has failed for good.

        `overdue` is the timeout, once that has passed.
        """
        process = self.component.process()
        error, now = self._error(process), clock.now()
        self._streak = 0 if error else self._streak + 1 if process == self._proving else 1
        self._proving, self._last_seen = process, now if process else max(self._last_seen, began)
        self._absent = now - self._last_seen
        # etcd depends on nothing that we might still be starting.
        if error and (may_give_up or self.name in ETCDS) and self._keeps_exiting():
            raise self._failure("it keeps exiting")
        if error and "informer-sync" in error and cannot_decrypt(self.component.log()):
            raise self._failure("it cannot decrypt the Secrets that etcd holds")
        if error and overdue is not None:
            raise self._failure(f"after {overdue:.0f}s, {error}")
        self.is_close = self._needed == 1 and "HTTP" in (error or "")
        self.status = f"{self.name} to be ready: {error}" if error else f"{self.name} to stay healthy"
        if self._streak >= self._needed:
            log.debug("%s is proved, by %d healthy answers in a row", self.name, self._streak)
        return self._streak >= self._needed

    def waits_for_kubelet(self) -> bool:
        """Say whether the pod seems stuck in the kubelet's back-off, and a restart of the kubelet is safe."""
        backed_off = self._absent > LONGEST_BACK_OFF and self.component.is_pod
        return backed_off and systemd.installed(KUBELET) and kubelet_would_start(self._access.host)

    def _error(self, process: Process | None) -> str | None:
        if not process:
            return "it is not running"
        if process == self._old:
            return f"the old process (PID {process.pid}) is still running, and keeps the new one from starting"
        component, access = self.component, self._access
        error = health.error_of(access, component)
        if error or self._may_be_stale:
            return error
        return staleness.reason(access.host, component) or health.serves_old_certificate(access, component)

    def _keeps_exiting(self) -> bool:
        self._starts |= self.component.starts() - self._starts_before
        return len(self._starts) >= 2 and self._absent > 3

    def _failure(self, why: str) -> Day2Error:
        return failure(self.component, f"{self.name} on {self._access.host.name} did not come up: {why}")


def failure(component: Component, text: str) -> Day2Error:
    """Return an error with this text, and the end of the component's log."""
    lines = relevant_lines(component.log())
    return Day2Error(f"{text}." + (" Its log ends:\n" + "\n".join(lines) + "\n" if lines else " "))
