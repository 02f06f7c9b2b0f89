"""Restart this host's components, each once, in the order that costs least."""

from __future__ import annotations

import contextlib
import signal
from typing import Callable, Collection, Iterator, Mapping, Sequence

from .. import clock
from ..clients import http
from ..config.args import last
from ..config.components import APISERVER, ETCD, ETCDS, KUBELET, LEASE_HOLDERS
from ..config.durations import duration
from ..config.listeners import secure_endpoint
from ..node import staleness, systemd
from ..node.files import Write
from ..node.processes import Process
from . import health, leases, stopping
from .gate import Gate
from .proof import Proof, prove

# How long a process other than etcd and the API server gets to stop by itself.
STOP_GRACE = 5
# The kubelet must have seen a new manifest before the old process dies, or it starts the old one again.
KUBELET_NOTICES = 2


class Restarter:
    def __init__(self, gate: Gate, timeout: float, drain_grace: float) -> None:
        self.gate, self.access, self.host = gate, gate.access, gate.access.host
        self._timeout, self._drain = timeout, drain_grace
        # Everything whose process we ended or replaced, with the seconds that it took to be proved.
        self.seconds: dict[str, float] = {}
        self.touched: list[str] = []
        self.warnings: list[str] = []
        self._settings: Mapping[str, Sequence[Write]] = {}
        self._hopeless: Collection[str] = ()
        self._paused: Process | None = None

    def with_companions(self, names: Collection[str], settings: Mapping[str, Sequence[Write]]) -> dict[str, str]:
        """These, and what else has to restart with them. The latter have a reason."""
        wanted = dict.fromkeys(names, "")
        if self._api_must_pause(settings):
            wanted.setdefault(APISERVER, "it would hold up etcd's new pod")
        api = self.access.api()
        if APISERVER in wanted and api and self._has_spare():
            for name in (name for name in LEASE_HOLDERS if name in self.host.components):
                if leases.held_here(api, name):
                    wanted.setdefault(name, "it leads, and would exit while its API server is away")
        return {name: wanted[name] for name in self.host.components if name in wanted}

    def restart(
        self,
        names: Collection[str],
        settings: Mapping[str, Sequence[Write]],
        write: Callable[[Sequence[Write]], None],
        hopeless: Collection[str] = (),
    ) -> None:
        """`settings` are the writes that change a component's flags. Those `hopeless` were down before: no waiting."""
        self._settings, self._write, self._hopeless = settings, write, hopeless
        self._paused = None
        names = self.with_companions(names, settings)
        holders = [name for name in LEASE_HOLDERS if name in names]
        before = {name: self.host.components[name].process() for name in LEASE_HOLDERS if name in self.host.components}
        api = self.host.components.get(APISERVER)
        early = not api or (self._has_spare() and not health.trouble(self.access, api))

        if KUBELET in names:
            self._kubelet()
        if early:
            self._lease_holders(holders)
        for name in (name for name in ETCDS if name in names):
            self._etcd(name)
        if APISERVER in names:
            self._apiserver()
        elif api and ETCD in names and self.gate.api_needs_local_etcd():
            self._await(APISERVER)
        if not early:
            # One that lost its lease meanwhile has restarted by itself.
            same = [
                name
                for name in holders
                if name in settings or self.host.components[name].process() == before[name] is not None
            ]
            self._lease_holders(same)
            self.touched += [name for name in holders if name not in same]
        if {ETCD, APISERVER} & set(names) or not early:
            self._await(*(name for name in before if before[name] or name in holders))

    def _kubelet(self) -> None:
        with self._proved(KUBELET) as (old,):
            self._write_settings(KUBELET)
            systemd.restart(KUBELET)
            if old:
                self._kill_after(old, STOP_GRACE)

    def _etcd(self, name: str) -> None:
        member = self.host.components[name]
        self.gate.require(name)
        self.gate.hand_over_leadership(member)
        if name == ETCD and self._api_must_pause(self._settings):
            # The kubelet will not start the new pod while it waits for an API server that has no etcd.
            self._paused = self.host.components[APISERVER].process()
            self._close_api_port(self._paused, by_kubelet=False)
        with self._proved(name) as (old,):
            flags = member.running_flags(old) if old else {}
            rewritten = self._write_settings(name)
            if not member.is_pod:
                systemd.restart(name)
            elif old and not rewritten:
                old.signal(signal.SIGTERM)
            killed = old and stopping.end(old, flags)
        if killed and name not in self._hopeless:
            self.warnings.append(stopping.require_same_data(self.access, name))

    def _apiserver(self) -> None:
        if not self._paused:
            self.gate.require(APISERVER)
        elif not self._paused.alive and APISERVER not in self._settings:
            # It has exited by itself, so the kubelet has made the restart.
            self._await(APISERVER)
            return
        with self._proved(APISERVER) as (old,):
            rewritten = self._write_settings(APISERVER)
            if old:
                self._close_api_port(old, by_kubelet=rewritten)
                # Open watches would keep it alive for another minute.
                self._kill_after(old, max(self._drain, KUBELET_NOTICES if rewritten else 0))

    def _lease_holders(self, names: Sequence[str]) -> None:
        api = self.access.api()
        with self._proved(*names) as processes:
            olds = dict(zip(names, processes))
            leading = {
                name: old
                for name, old in olds.items()
                if old and api and self._has_spare() and leases.held_here(api, name)
            }
            try:
                if api and leading:
                    leases.hand_over(api, leading)
                for name, old in olds.items():
                    self._stop(name, old, frozen=name in leading)
            finally:
                for old in leading.values():
                    old.signal(signal.SIGKILL)

    def _stop(self, name: str, old: Process | None, frozen: bool = False) -> None:
        rewritten = self._write_settings(name)
        if old and not rewritten:
            old.signal(signal.SIGTERM)
        if old:
            self._kill_after(old, STOP_GRACE if not frozen else KUBELET_NOTICES if rewritten else 0)

    def _close_api_port(self, old: Process | None, by_kubelet: bool) -> None:
        if not old:
            return
        flags = self.host.components[APISERVER].running_flags(old)
        port = secure_endpoint(APISERVER, flags).dialable
        if not by_kubelet and http.listening(port):
            old.signal(signal.SIGTERM)
        self._touch(APISERVER)
        delay = last(flags, "shutdown-delay-duration", "0")
        seconds = 0 if delay == "0" else duration(delay, "shutdown-delay-duration").total_seconds()
        # Its shutdown hooks run before the port closes, and hang while it has not found its etcd again.
        clock.until(lambda: not old.alive or not http.listening(port), seconds + (30 if by_kubelet else STOP_GRACE))

    def _kill_after(self, old: Process, seconds: float) -> None:
        if not clock.until(lambda: not old.alive, seconds):
            old.signal(signal.SIGKILL)

    def _write_settings(self, name: str) -> bool:
        """True if the kubelet will now replace the pod."""
        before = self.host.components[name]
        if name not in self._settings:
            return False
        self._write(self._settings[name])
        self.host.observe()
        return before.is_pod and not before.runs_like(self.host.components[name])

    @contextlib.contextmanager
    def _proved(self, *names: str) -> Iterator[list[Process | None]]:
        """Yields their old processes, for the caller to end."""
        began, proofs = clock.now(), [Proof(self.access, name) for name in names]
        for name in names:
            self._touch(name)
        yield [proof.old for proof in proofs]
        self._wait(proofs)
        self.seconds.update(dict.fromkeys(names, round(clock.now() - began, 1)))

    def _await(self, *names: str) -> None:
        """For those that may have crashed while what they depend on was away. That is no reason to give up."""
        proofs = [Proof(self.access, name, must_be_new=False, may_be_stale=name not in self.touched) for name in names]
        self._wait(proofs, may_give_up=False)

    def _wait(self, proofs: Sequence[Proof], may_give_up: bool = True) -> None:
        proofs = [proof for proof in proofs if proof.name not in self._hopeless]
        prove(proofs, self._timeout, may_give_up=may_give_up, on_wake=lambda: self._touch(KUBELET))
        staleness.record(self.host, [proof.component for proof in proofs])

    def _touch(self, name: str) -> None:
        if name not in self.touched:
            self.touched.append(name)

    def _api_must_pause(self, settings: Mapping[str, Sequence[Write]]) -> bool:
        return ETCD in settings and self.host.components[ETCD].is_pod and self.gate.api_needs_local_etcd()

    def _has_spare(self) -> bool:
        return APISERVER in self.host.components and None in self.gate.spare_api_servers().values()
