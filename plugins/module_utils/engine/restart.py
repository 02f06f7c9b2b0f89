"""Restart this host's components, each once, in the order that loses the fewest requests."""

from __future__ import annotations

import contextlib
import logging
import signal
from typing import Callable, Collection, Iterator, Mapping, NamedTuple, Sequence

from .. import clock, progress
from ..checks import health
from ..checks.proof import Proof, prove
from ..checks.verify import kubelet_restarts_as_it_is
from ..clients.kube import Api
from ..cluster import leases, stopping, vip
from ..cluster.drain import drain
from ..config import shutdown
from ..config.components import APISERVER, ETCD, ETCDS, KUBELET, LEASE_HOLDERS
from ..config.consumers import KUBE_VIP
from ..config.durations import utc_now
from ..config.listeners import secure_endpoint
from ..errors import Day2Error
from ..node import fence, staleness, systemd
from ..node.component import Component
from ..node.files import Write
from ..node.processes import Process
from ..node.static_pod import StaticPod
from .change import Feature
from .gate import Gate
from .host_plan import WITH_NEW_KUBELET, pods_of_new_kubelet
from .rollout_options import RolloutOptions

log = logging.getLogger(__name__)

# How long a process other than etcd gets to stop by itself.
STOP_GRACE = 5
# The kubelet must have seen a new manifest before the old process dies, or it starts the old one again.
KUBELET_NOTICES = 2
# The kubelet starts a new pod 10 to 15 s after that, if the old one has gone. This lead keeps two pods in order.
POD_LEAD = 5
_BACK_OFF_LASTS = 600


class RestartOptions(NamedTuple):
    timeout: float
    # None leaves it to the API server's own requests.
    drain_grace: float | None
    fences: bool

    @classmethod
    def of(cls, options: RolloutOptions) -> RestartOptions:
        grace = None if options.drain_grace == shutdown.AUTO_GRACE else options.seconds("drain_grace")
        return cls(options.seconds("timeout"), grace, options.fence)


class Restarter:
    def __init__(self, gate: Gate, restart_options: RestartOptions, features: Sequence[Feature] = ()) -> None:
        """`features` are needed only by a caller that has settings to write."""
        self._features = features
        self.gate, self.access, self.host, self._options = gate, gate.access, gate.access.host, restart_options
        # The seconds that each restart took to be proved, and everything whose process we have ended or replaced.
        self.seconds: dict[str, float] = {}
        self.touched: list[str] = []
        self.warnings: list[str] = []
        # The settings that are still to be written, by component.
        self._settings: dict[str, Sequence[Write]] = {}
        self._already_down: Collection[str] = ()
        self._frozen: dict[str, Process] = {}
        # By the time of an undo, a leader that ran before the change may have lost its lease and be in back-off.
        self._seen_running: set[str] = set()

    def with_companions(self, names: Collection[str], settings: Mapping[str, Sequence[Write]]) -> dict[str, str]:
        """Return these components and those that must restart with them. Each of the latter maps to its reason."""
        wanted = {
            **dict.fromkeys(pods_of_new_kubelet(self.host, settings), WITH_NEW_KUBELET),
            **dict.fromkeys(names, ""),
        }
        replaces_pod = any(self._replaces_pod(name, settings) for name in wanted)
        if replaces_pod and kubelet_restarts_as_it_is(self.host):
            wanted.setdefault(KUBELET, "it then starts a changed pod at once")
        if ETCD in wanted and self.gate.api_needs_local_etcd():
            if self._replaces_pod(ETCD, settings) or (replaces_pod and KUBELET in wanted):
                wanted.setdefault(APISERVER, "it would hold up etcd's new pod")
            elif self._api_drains() and self._has_spare():
                wanted.setdefault(APISERVER, "it must drain before its etcd stops")
        if APISERVER in wanted and self._would_back_off(APISERVER) and kubelet_restarts_as_it_is(self.host):
            wanted.setdefault(KUBELET, "it would delay the API server's second restart within ten minutes")
        api = self.access.api()
        if APISERVER in wanted and api and self._has_spare():
            for name in LEASE_HOLDERS:
                if name in self.host.components and self._leads(api, name):
                    wanted.setdefault(name, "it leads, and would exit while its API server is away")
            if self._leads(api, KUBE_VIP):
                wanted.setdefault(KUBE_VIP, "it must give up the VIP before its API server stops")
        return {name: wanted[name] for name in self.host.restartable if name in wanted}

    def restart(
        self,
        names: Collection[str],
        settings: Mapping[str, Sequence[Write]],
        write: Callable[[Sequence[Write]], None],
        already_down: Collection[str] = (),
    ) -> None:
        """Restart and prove these components and their companions.

        `settings` are passed to `write` at their component's restart. Those `already_down` are not waited for.
        """
        self._settings, self._write, self._already_down = dict(settings), write, already_down
        names = self.with_companions(names, settings)
        # These need an API server to start, so they come last.
        clients = [name for name in self.host.restartable if name in LEASE_HOLDERS or name in self.host.consumers]
        before = {name: self.host.restartable[name].process() for name in clients}
        self._seen_running.update(name for name in before if before[name])
        is_stacked = ETCD in names and self.gate.api_needs_local_etcd()
        together = is_stacked and APISERVER in names

        log.debug("restarting %s (etcd and the API server together: %s)", list(names), together)
        pods = [name for name in names if name in self.host.components and self.host.components[name].is_pod]
        if KUBELET in names and (pods_of_new_kubelet(self.host, settings) or set(pods) & set(settings)):
            for name in ETCDS:
                if name in names and name not in pods:
                    self._etcd(name)
            self._pods_with_kubelet(pods, names)
            self._clients({name: old for name, old in before.items() if name in names and name not in pods}, ())
            self._await(*(name for name in LEASE_HOLDERS if name in self._seen_running and name not in names))
            return
        if KUBELET in names:
            self._kubelet()
        for name in ETCDS:
            if name in names and not (name == ETCD and together):
                self._etcd(name)
        try:
            unproved = [self._apiserver(names, with_etcd=together)] if APISERVER in names else []
            if is_stacked and not together:
                self._await(APISERVER)
            self._clients({name: old for name, old in before.items() if name in names}, unproved)
        finally:
            self._end_frozen(LEASE_HOLDERS)
        if {ETCD, APISERVER} & set(names):
            self._await(*(name for name in LEASE_HOLDERS if name in self._seen_running and name not in names))

    @contextlib.contextmanager
    def without_api(self) -> Iterator[None]:
        """End the API server as for a restart. The kubelet must be held before, and released within the block."""
        has_spare = self._has_spare()
        with contextlib.ExitStack() as fenced:
            self._end_api(fenced)
            yield
            # With no other server ready, an etcd alarm may keep this one from being ready too. No fence is set then.
            if has_spare:
                self._await_first_answer()

    def end_api(self) -> None:
        """End the API server as for a restart, and leave it down. The kubelet must be stopped before."""
        with contextlib.ExitStack() as fenced:
            self._end_api(fenced)

    @contextlib.contextmanager
    def api_fenced(self) -> Iterator[None]:
        """Keep clients from an API server that is not ready, from now until it is. The block may start it."""
        api = self.host.components.get(APISERVER)
        if not api or not self._options.fences or not health.error_of(self.access, api) or not self._has_spare():
            yield
            return
        with fence.around([secure_endpoint(APISERVER, api.flags)], _named_users(api), self._cannot_fence):
            yield
            self._await_first_answer()

    def park_api(self) -> None:
        """Drain and freeze the API server, so that it writes no more. A `restart` or `close` must follow."""
        old = self.host.components[APISERVER].process()
        if old and old != self._frozen.get(APISERVER):
            self.gate.require(APISERVER)
            self._touch(APISERVER)
            with contextlib.ExitStack() as fenced:
                self._drain(old, True, fenced)

    def close(self) -> None:
        """Kill the API server if it is still frozen. After a failure it stays frozen until now, for the undo."""
        self._end_frozen([APISERVER])

    def _end_api(self, fenced: contextlib.ExitStack) -> None:
        old = self.host.components[APISERVER].process()
        if not old:
            return
        try:
            self._step_down(self.with_companions([APISERVER], {}), with_vip=True)
        finally:
            self._end_frozen(LEASE_HOLDERS)
        self._drain(old, False, fenced)
        self._kill_after(old, STOP_GRACE)

    def _await_first_answer(self) -> None:
        self._wait([Proof(self.access, APISERVER, may_be_stale=True, streak=1)], may_give_up=False)

    def _kubelet(self) -> None:
        with self._proved(KUBELET) as (old,):
            self._write_settings(KUBELET)
            systemd.restart(KUBELET)
            self._kill_after(old, STOP_GRACE)

    def _pods_with_kubelet(self, pods: Sequence[str], names: Collection[str]) -> None:
        """Stop these pods and write their settings while the kubelet is frozen. Then restart it, and prove them all.

        A kubelet that sees a manifest change waits 10 to 15 s for the old pod. One that has just started does not.
        """
        for name in pods:
            self.gate.require(name)
        began, olds = clock.now(), {name: self.host.components[name].process() for name in (*pods, KUBELET)}
        proofs = {name: Proof(self.access, name, replaces=old) for name, old in olds.items()}
        for name in olds:
            self._touch(name)
        with contextlib.ExitStack() as fenced:
            kubelet = olds[KUBELET]
            if kubelet:
                kubelet.freeze(if_we_die=signal.SIGKILL)
            try:
                self._step_down(names, with_vip=APISERVER in pods)
                killed = self._end_pods(pods, fenced)
                for name in olds:
                    self._write_settings(name)
            finally:
                self._end_frozen(pods)
                self._kill_after(kubelet, -1)
                systemd.restart(KUBELET)
            first = [proofs.pop(name) for name in (KUBELET, *ETCDS) if name in proofs]
            self._wait([*first, *([Proof(self.access, APISERVER, streak=1)] if APISERVER in pods else [])])
        # The others may have exited while they had no API server. That counts against them only from now on.
        self._wait([Proof(self.access, name, replaces=olds[name]) for name in proofs])
        self.seconds.update(dict.fromkeys(olds, round(clock.now() - began, 1)))
        self.warnings += [
            stopping.require_same_data(self.access, each) for each in killed if each not in self._already_down
        ]

    def _end_pods(self, pods: Sequence[str], fenced: contextlib.ExitStack) -> list[str]:
        """End the pods' processes: the API server before its etcd. Return the members that had to be killed."""
        running = {name: old for name in pods if (old := self.host.components[name].process())}
        clients = [running[name] for name in LEASE_HOLDERS if name in running]
        for old in clients:
            old.signal(signal.SIGKILL if old.frozen else signal.SIGTERM)
        if APISERVER in running and running[APISERVER] != self._frozen.get(APISERVER):
            self._drain(running[APISERVER], False, fenced)
            self._kill_after(running[APISERVER], STOP_GRACE)
        self._end_frozen([APISERVER] if APISERVER in pods else [])
        killed = []
        for name in [name for name in ETCDS if name in running]:
            member, old = self.host.components[name], running[name]
            self.gate.require(name)
            self.gate.hand_over_leadership(member)
            flags = member.running_flags(old)
            old.signal(signal.SIGTERM)
            killed += [name] if stopping.end(old, flags) else []
        for old in clients:
            self._kill_after(old, STOP_GRACE)
        return killed

    def _etcd(self, name: str, meanwhile: Callable[[], None] | None = None) -> None:
        """Restart an etcd member.

        `meanwhile` is called only if a manifest that it writes is sure to give a pod that starts after this member.
        """
        member = self.host.components[name]
        self.gate.require(name)
        self.gate.hand_over_leadership(member)
        with self._proved(name) as (old,):
            flags = member.running_flags(old) if old else {}
            rewritten, lead = self._write_settings(name), clock.now() + POD_LEAD
            if not member.is_pod:
                systemd.restart(name)
            elif old and not rewritten:
                old.signal(signal.SIGTERM)
            killed = old and stopping.end(old, flags)
            if meanwhile and clock.now() < lead:
                clock.sleep(max(0, lead - clock.now()) if rewritten else 0)
                meanwhile()
        if killed and name not in self._already_down:
            self.warnings.append(stopping.require_same_data(self.access, name))

    def _apiserver(self, names: Collection[str], with_etcd: bool) -> Proof:
        """Restart the API server, and return the proof that is still to be waited for.

        With `with_etcd` the server drains before its etcd stops, and both then start side by side.
        """
        self.gate.require(ETCD if with_etcd else APISERVER)
        self._step_down(names, with_vip=True)
        began, old = clock.now(), self.host.components[APISERVER].process()
        # A new process would have the old flags, or hang the kubelet's calls while that replaces etcd's pod.
        park = APISERVER in self._settings or (with_etcd and self._replaces_pod(ETCD, self._settings))
        self._touch(APISERVER)
        with contextlib.ExitStack() as fenced:
            if old and old != self._frozen.get(APISERVER):
                self._drain(old, park, fenced)
            if with_etcd:
                # The node would leave Ready if its kubelet had no API for the time of two pods, one after the other.
                self._etcd(ETCD, self._replace_api if APISERVER in self._settings else None)
            self._replace_api()
            self._kill_after(old, STOP_GRACE)
            # The fence goes at the server's first sign of health, since it then joins the `kubernetes` Service.
            self._wait([Proof(self.access, APISERVER, replaces=old, streak=1)])
        self.seconds[APISERVER] = round(clock.now() - began, 1)
        return Proof(self.access, APISERVER, replaces=old)

    def _replace_api(self) -> None:
        process = self.host.components[APISERVER].process()
        if self._write_settings(APISERVER):
            self._kill_after(process, KUBELET_NOTICES)
        self._end_frozen([APISERVER])

    def _drain(self, old: Process, park: bool, fenced: contextlib.ExitStack) -> None:
        """Drain the API server, and with `park` leave it frozen. The fence on its port lasts until `fenced` closes."""
        api = self.host.components[APISERVER]
        flags, fences = api.running_flags(old), self._options.fences and self._has_spare()
        coming = self.host.after(self._settings.get(APISERVER, ())).components[APISERVER]
        listeners = [secure_endpoint(APISERVER, each) for each in (flags, coming.flags)]
        users = [old.user.uid, *_named_users(coming)]

        def shut_out() -> None:
            if fences:
                fenced.enter_context(fence.around(listeners, users, self._cannot_fence))

        if park:
            self._frozen[APISERVER] = old
        is_ready, identity = not health.error_of(self.access, api), self.access.api_context
        warning = drain(
            old, flags, identity, is_ready=is_ready, grace=self._options.drain_grace, park=park, shut_out=shut_out
        )
        if warning:
            self.warnings.append(f"{APISERVER} on {self.host.name} {warning}.")

    def _cannot_fence(self, why: str) -> None:
        self.warnings.append(
            f"nft failed on {self.host.name} ({why}), so a balancer that does not check /readyz may have sent requests"
            " to its API server before that was ready. Install nftables, or set day2_fence to false."
        )

    def _leads(self, api: Api, name: str) -> bool:
        """Say whether this host holds that component's lease. Warn if a ready API server does not tell."""
        try:
            return vip.held_here(self.host, api) if name == KUBE_VIP else leases.held_here(api, name)
        except Day2Error as error:
            log.debug("the lease of %s is unknown: %s", name, error)
            warning = f"{name}'s lease cannot be read ({error}), so it is not moved off {self.host.name} first."
            if warning not in self.warnings and not api.health_error():
                self.warnings.append(warning)
            return False

    def _step_down(self, names: Collection[str], with_vip: bool) -> None:
        """Let other hosts lead. A leader stays frozen until its restart."""
        api = self.access.api()
        if not api or not self._has_spare():
            return
        for name in LEASE_HOLDERS:
            process = self.host.components[name].process() if name in names else None
            if process and self._leads(api, name):
                self._touch(name)
                self._frozen[name] = process
                leases.hand_over(api, name, process)
        if with_vip and KUBE_VIP in names and self._leads(api, KUBE_VIP):
            self._touch(KUBE_VIP)
            if not vip.give_up(self.gate.other_api_servers, api):
                self.warnings.append(f"No other host took the VIP from {self.host.name}. Check kube-vip on them.")

    def _clients(self, before: Mapping[str, Process | None], unproved: Sequence[Proof]) -> None:
        """Restart the API server's clients. One that has restarted by itself meanwhile is only proved."""
        now = {name: self.host.restartable[name].process() for name in before}
        done = [name for name in before if now[name] not in (None, before[name]) and name not in self._settings]
        due = [name for name in before if name not in done]
        if not unproved:
            self._step_down(due, with_vip=False)
        with self._proved(*due, beside=unproved) as processes:
            ends = [(old, self._stop(name, old)) for name, old in zip(due, processes)]
            for old, deadline in sorted(ends, key=lambda each: each[1]):
                self._kill_after(old, deadline - clock.now())
        for name in done:
            self._touch(name)
        self._await(*done)

    def _stop(self, name: str, old: Process | None) -> float:
        """Write the component's settings and ask its process to stop. Return the time at which to kill it."""
        rewritten = self._write_settings(name)
        if not self.host.restartable[name].is_pod:
            # systemd has its own limit.
            systemd.restart(name)
            return clock.now() + self._options.timeout
        if old and old.frozen:
            return clock.now() + (KUBELET_NOTICES if rewritten else 0)
        if old and not rewritten:
            old.signal(signal.SIGTERM)
        return clock.now() + STOP_GRACE

    def _kill_after(self, old: Process | None, seconds: float) -> None:
        if old and not clock.until(lambda: not old.alive, seconds):
            log.debug("killing PID %s, which is still there after %.1fs", old.pid, max(seconds, 0))
            old.signal(signal.SIGKILL)

    def _end_frozen(self, names: Collection[str]) -> None:
        for name in names:
            if name in self._frozen:
                self._kill_after(self._frozen.pop(name), -1)

    def _write_settings(self, name: str) -> bool:
        """Write the component's pending settings, and say whether the kubelet will now replace its pod."""
        if name not in self._settings:
            return False
        before = self.host.components[name]
        writes = self._settings.pop(name)
        for feature in self._features:
            feature.before_settings_written(self.host, self.host.after(writes), name)
        self._write(writes)
        self.host.observe()
        for feature in self._features:
            feature.after_settings_written(self.host, before)
        return before.is_pod and not before.runs_like(self.host.components[name])

    @contextlib.contextmanager
    def _proved(self, *names: str, beside: Sequence[Proof] = ()) -> Iterator[list[Process | None]]:
        """Yield the components' old processes for the caller to end, and then prove the new ones."""
        began, olds = clock.now(), [self.host.restartable[name].process() for name in names]
        proofs = [Proof(self.access, name, replaces=old) for name, old in zip(names, olds)]
        for name in names:
            self._touch(name)
        if names:
            progress.waiting_for(f"{', '.join(names)} to stop")
        yield olds
        self._wait([*beside, *proofs])
        self.seconds.update(dict.fromkeys(names, round(clock.now() - began, 1)))

    def _await(self, *names: str) -> None:
        """Wait for components that may have crashed while what they depend on was away, and allow for more crashes."""
        proofs = [Proof(self.access, name, may_be_stale=name not in self.touched) for name in names]
        self._wait(proofs, may_give_up=False)

    def _wait(self, proofs: Sequence[Proof], may_give_up: bool = True) -> None:
        proofs = [proof for proof in proofs if proof.name not in self._already_down]
        prove(proofs, self._options.timeout, may_give_up=may_give_up, on_wake=lambda: self._touch(KUBELET))
        staleness.record(self.host, [proof.component for proof in proofs])

    def _touch(self, name: str) -> None:
        if name not in self.touched:
            self.touched.append(name)

    def _replaces_pod(self, name: str, settings: Mapping[str, Sequence[Write]]) -> bool:
        return name in settings and self.host.components[name].is_pod

    def _would_back_off(self, name: str) -> bool:
        """Say whether the running kubelet has lately started this pod's container again, and so remembers a crash."""
        pod, kubelet = self.host.components[name], self.host.kubelet
        own, starter = pod.process(), kubelet.process() if kubelet else None
        if not own or not starter or not pod.has_restarted:
            return False
        return own.started > max(starter.started, utc_now().timestamp() - _BACK_OFF_LASTS)

    def _api_drains(self) -> bool:
        api = self.host.components[APISERVER]
        process = api.process()
        return bool(process and shutdown.drains(api.running_flags(process)))

    def _has_spare(self) -> bool:
        """Say whether another host's API server is ready."""
        return APISERVER in self.host.components and None in self.gate.other_api_servers.errors().values()


def _named_users(component: Component) -> list[int]:
    """Return each runAsUser in the component's manifest."""
    manifest = component.manifest if isinstance(component, StaticPod) else None
    contexts = [each.get("securityContext") for each in (manifest.spec, manifest.container)] if manifest else []
    named = (each.get("runAsUser") for each in contexts if isinstance(each, dict))
    return [each for each in named if isinstance(each, int)]
