"""Make a controller-manager or scheduler with new flags or files lead once: much of its code runs only then.

No second copy is ever active. The lease is parked until its holder has given up, and is then freed at the moment at
which our process, held back until then, is due to ask for it. Should we die, the parked lease expires.
"""

from __future__ import annotations

import functools
import hashlib
import logging
import os
import signal
from typing import Mapping, Sequence

from .. import clock, progress
from ..clients import http
from ..clients.kube import LEASE, Api, flags_of
from ..cluster import leases
from ..cluster.access import Access
from ..config.args import is_true, last, same
from ..config.components import CONTROLLER_MANAGER
from ..config.durations import go_duration
from ..config.flag_changes import Edit
from ..config.listeners import secure_endpoint
from ..config.merge import IMAGE
from ..config.secrets import texts
from ..errors import Day2Error, log_and_ignore
from ..node import files, staleness
from ..node.component import Component
from ..node.host import Host
from ..records import Json
from . import health
from .proof import failure

log = logging.getLogger(__name__)

_PARKED = "day2.kubeadm"
# An annotation of the lease. No API shows the files of a leader, so by this a roll tries the same files only once.
_TRIED = "day2.kubeadm/tried"
_ATTEMPTS = 3
# For the controllers to start, and then for one of them to give up.
_STARTING, _STAYING = 30, 5


def is_due(host: Host, api: Api, name: str, edits: Mapping[str, Sequence[Edit]]) -> bool:
    """Say whether new flags or a new image must be tried as the leader: unless the present one is seen to run them."""
    flags = [edit for edit in edits.get(name, ()) if " " not in edit["name"]]
    images = [edit["after"] for edit in edits.get(name, ()) if edit["name"] == IMAGE]
    if not flags and not images:
        return False
    try:
        leader = _host_of(api.get(_lease(name)) or {})
        pods = api.mirror_pods(name) if leader and leader != host.node_name.partition(".")[0] else []
        own = (pod for pod in pods if pod["spec"].get("nodeName", "").partition(".")[0] == leader)
        theirs = (flags_of(pod) for pod in own if images in ([], [pod["spec"]["containers"][0].get("image")]))
        return not any(
            all(same(edit["name"], has.get(edit["name"]), texts(edit["after"])) for edit in flags) for has in theirs
        )
    except Day2Error as error:
        log.debug("the flags of the leading %s are unknown, so the leader check is due: %s", name, error)
        return True


def new_files(host: Host, view: Host, name: str, edits: Sequence[Edit], run_id: str) -> str:
    """Return a digest of the run and of the files that the component is about to load anew, or "" if there are none.

    These are the files from day2_files, and its --config whoever has changed that. Renewed credentials do not count.
    """
    if name not in host.components:
        return ""
    given = [each["name"].partition(" ")[2] for each in edits if each["name"].startswith("file ")]
    config = view.components[name].path("config")
    paths = {os.path.realpath(path) for path in (*given, config) if path}
    changed = sorted(
        path
        for path in paths
        if host.read(path) != view.read(path) or staleness.has_changed(host, host.components[name], path)
    )
    digests = [f"{path} {files.digest(view.read(path))}" for path in changed]
    return hashlib.sha256("\n".join([run_id, *digests]).encode()).hexdigest()[:32] if changed else ""


def has_tried(api: Api, name: str, digest: str) -> bool:
    """Say whether an earlier turn has tried the files with this digest from `new_files`."""
    try:
        annotations = (api.get(_lease(name)) or {}).get("metadata", {}).get("annotations", {})
    except Day2Error as error:
        log.debug("it is unknown whether the files of %s have been tried, so the leader check is due: %s", name, error)
        return False
    return bool(annotations.get(_TRIED) == digest)


def note_tried(api: Api, name: str, digest: str) -> None:
    def annotate(lease: Json) -> bool:
        lease["metadata"].setdefault("annotations", {})[_TRIED] = digest
        return True

    with log_and_ignore(log, f"the next host will try the files of {name} again", Day2Error):
        api.update(_lease(name), annotate)


def run(access: Access, api: Api, names: Sequence[str], remarks: list[str]) -> list[str]:
    """Make each component lead, and return those that have led and stayed up. Raise if one exits."""
    components = [each for each in map(access.host.components.get, names) if each and elects(each)]
    trials = [_Trial(access, api, each) for each in components]
    led = http.in_parallel(_Trial.run, trials)
    remarks += [remark for trial in trials for remark in trial.remarks]
    return [each.name for each, has_led in zip(components, led) if has_led]


class _Trial:
    def __init__(self, access: Access, api: Api, component: Component) -> None:
        self.access, self.api, self.component, self.name = access, api, component, component.name
        self.process, self.path = component.process(), _lease(component.name)
        # A candidate asks again after this, and up to 120% more.
        self.longest_pause = 2.2 * float(go_duration(last(component.flags, "leader-elect-retry-period")) or 2) + 0.2
        self.remarks: list[str] = []

    def run(self) -> bool:
        """Say whether the component has led. Raise if it exits, or is unhealthy as the leader."""
        progress.waiting_for(f"{self.name} to take its lease, for the leader check")
        where = f"{self.name} on {self.access.host.name}"
        try:
            leads = self._leads() or any(self._take_over() for _ in range(_ATTEMPTS) if not self._has_exited())
            why = "others kept winning its lease"
        except Day2Error as error:
            leads, why = False, str(error)
        if leads:
            progress.waiting_for(f"{self.name} to stay up as the leader")
            clock.until(lambda: self._has_exited() or self._has_started(), _STARTING, 0.5)
            clock.until(self._has_exited, _STAYING, 0.5)
        if self._has_exited():
            try:
                self.api.update(self.path, leases.release)
            except Day2Error as error:
                log.debug("the lease of %s cannot be freed, and will expire: %s", self.name, error)
            raise failure(self.component, f"{where} came up, but exited once it led")
        health_error = health.error_of(self.access, self.component) if leads else None
        if health_error:
            raise failure(self.component, f"{where} came up, but is unhealthy now that it leads: {health_error}")
        if not leads:
            self.remarks.append(f"{where} could not be tried as the leader: {why}.")
        return leads

    def _leads(self) -> bool:
        """Say whether our process renews the lease. The holder's name alone could be that of the process before it."""
        first = self._read()
        return leases.is_ours(first) and clock.until(
            lambda: leases.is_ours(now := self._read()) and now["spec"] != first["spec"], self.longest_pause, 0.5
        )

    def _take_over(self) -> bool:
        """Try once to get the lease for our process, and say whether it has it."""
        lease = self._read()
        old_leader = "" if leases.is_ours(lease) else _host_of(lease)
        if old_leader:
            self.remarks.append(
                f"To try its new settings, {self.name}'s lease was moved from {old_leader} to"
                f" {self.access.host.name}. The one on {old_leader} exits, and its kubelet starts it again."
            )
            self._park(max(0, lease["spec"].get("leaseDurationSeconds", 15) - self.longest_pause))
        try:
            if self.process:
                self.process.freeze(if_we_die=signal.SIGCONT)
            self._park(self.longest_pause)
            self.api.update(self.path, functools.partial(leases.give_to, ""))
        finally:
            if self.process:
                self.process.signal(signal.SIGCONT)
        clock.until(lambda: leases.holder(self._read()), 2 * self.longest_pause, 0.2)
        return leases.is_ours(self._read())

    def _park(self, seconds: float) -> None:
        """Hold the lease under a name of our own for this long, so that no candidate can take it."""
        clock.until(lambda: not self.api.update(self.path, functools.partial(leases.give_to, _PARKED)), seconds, 1)

    def _has_started(self) -> bool:
        """Say whether all controllers have started. A controller-manager then lists a health check for each."""
        if self.name != CONTROLLER_MANAGER:
            return True
        target = secure_endpoint(self.name, self.component.flags).dialable
        try:
            return http.request(target, "GET", "/healthz?verbose", http.tls()).body.count(b"[+]") > 5
        except Day2Error as error:
            progress.waiting_for(f"{self.name} to start its controllers: {error}")
            return False

    def _has_exited(self) -> bool:
        return not (self.process and self.process.alive)

    def _read(self) -> Json:
        return self.api.ask("GET", self.path).json


def elects(component: Component) -> bool:
    return is_true(last(component.flags, "leader-elect", "true"))


def _host_of(lease: Json) -> str:
    return leases.holder(lease).rpartition("_")[0].lower().partition(".")[0]


def _lease(name: str) -> str:
    return LEASE.format("kube-system", name)
