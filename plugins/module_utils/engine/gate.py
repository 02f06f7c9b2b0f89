"""The gate: ask the cluster, afresh and under its lock, whether a component may go down."""

from __future__ import annotations

import logging

from .. import clock, progress
from ..checks import health
from ..clients import http
from ..clients.lock import ClusterLock
from ..cluster import absence, kured
from ..cluster.access import Access
from ..cluster.api_servers import OtherApiServers
from ..cluster.membership import own_member
from ..config.args import items
from ..config.components import APISERVER, ETCD, ETCDS, KUBELET
from ..config.listeners import urls
from ..config.urls import endpoint, is_loopback
from ..errors import Day2Error, log_and_ignore
from ..node.component import Component
from .quorum import ALWAYS, api_refusal_reason, etcd_refusal_reason

log = logging.getLogger(__name__)

# An election, or a member that has just come back, needs a moment.
PATIENCE = 10


class Gate:
    def __init__(
        self, access: Access, lock: ClusterLock | None, allow_downtime: str, is_recovery: bool = False
    ) -> None:
        self.access, self._lock, self._allow = access, lock, allow_downtime
        # Whether it is still to be asked if another host is away. None can leave while we hold the lock.
        self._minds_absence = not is_recovery and allow_downtime != ALWAYS
        self.other_api_servers = OtherApiServers(access)

    def require(self, name: str, doing: str = "restarting") -> None:
        """Return once the component may stop. Raise if the gate stays closed for `PATIENCE` seconds."""
        deadline = clock.now() + PATIENCE
        while True:
            held = self._take_lock()
            refusal = self.absence_refusal_reason(name) or self.refusal_reason(name)
            # If etcd has only now come back, the lock can be had, and the question must be asked under it.
            if not refusal and (held or not self._take_lock()):
                log.debug("the gate is open for %s (cluster lock held: %s)", name, held)
                return
            if refusal and clock.now() > deadline:
                raise Day2Error(f"Not {doing} {name} on {self.access.host.name}: {refusal}")
            progress.waiting_for(f"the gate of {name} to open: {refusal or 'etcd has only just come back'}")
            clock.sleep(1)

    def refusal_reason(self, name: str) -> str | None:
        if name in ETCDS:
            return self._for_etcd(self.access.host.components[name])
        return self._for_api() if name == APISERVER else None

    def absence_refusal_reason(self, name: str) -> str | None:
        """Refuse while we or kured have another host away. Work on a component that is down is still allowed."""
        component = self.access.host.components.get(name)
        if not self._minds_absence or not component or name == KUBELET:
            return None
        away = self.absent_host(but_this_one=True)
        reason = f"{away}. Repair that host, then run day2.kubeadm.maintain again" if away else self._kured_reason()
        self._minds_absence = bool(reason)
        return None if not reason or self._is_down(component) else reason

    def absent_host(self, but_this_one: bool = False) -> str | None:
        """Describe the host that is away, if one is. Under the lock, clear the mark of one that is back or removed."""
        away = absence.read(self.access)
        if not away or (but_this_one and absence.is_own(away, self.access.host)):
            return None
        error = absence.error_of(away, self.access)
        if not error and self._lock and self._lock.take():
            absence.clear(self.access)
        return f"{away}, and {error}" if error else None

    def api_needs_local_etcd(self) -> bool:
        """Say whether this host's API server knows no etcd member but the local one."""
        components = self.access.host.components
        if APISERVER not in components or ETCD not in components:
            return False
        own = [endpoint(url).host for url in items(components[ETCD].flags, "advertise-client-urls")]
        hosts = [endpoint(url).host for url in items(components[APISERVER].flags, "etcd-servers")]
        return all(is_loopback(host) or host in own for host in hosts)

    def leads(self, member: Component) -> bool:
        """Say whether this member is known to be etcd's leader."""
        etcd = self.access.etcd(member.name)
        if not etcd:
            return False
        try:
            status = etcd.call(health.client_endpoint(member), "maintenance/status", {})
        except Day2Error as error:
            log.debug("whether %s leads is unknown: %s", member.name, error)
            return False
        return bool(status.get("leader") == status["header"]["member_id"])

    def hand_over_leadership(self, member: Component) -> None:
        """If this member leads, make another the leader. That costs a tenth of the pause of an election."""
        etcd = self.access.etcd(member.name)
        if not etcd or not self.leads(member):
            return
        try:
            members = etcd.survey_of_one_cluster()
            me = own_member(members, member)
            successors = [each for each in members if not (each.error or each.learner) and each is not me]
            if successors:
                log.debug("moving the leadership of %s to %s", member.name, successors[0].label)
                etcd.call(
                    health.client_endpoint(member), "maintenance/transfer-leadership", {"targetID": successors[0].id}
                )
        except Day2Error as error:
            log.debug("the leadership of %s was not moved, so there will be an election: %s", member.name, error)

    def _take_lock(self) -> bool:
        return not self._lock or self._lock.take()

    def _kured_reason(self) -> str | None:
        """Only a control-plane node counts. Workers are no part of the quorum."""
        api = self.access.api()
        with log_and_ignore(log, "kured's lock is unknown", Day2Error):
            rebooting = kured.holders(api) if api else []
            nodes = self.access.control_plane_nodes() if rebooting else []
            members = [each["metadata"]["name"] for each in nodes if each["metadata"]["name"] in rebooting]
            return kured.refusal_reason(members) if members else None
        return None

    def _for_etcd(self, member: Component) -> str | None:
        if not member.process():
            busy = [url for url in urls(member.flags, "listen-peer-urls") if http.listening(url.dialable)]
            return (
                f"something listens on {busy[0]}, but its process cannot be identified. Check that {member.source}"
                " names the running member"
                if busy
                else None
            )
        etcd = self.access.etcd(member.name)
        try:
            if not etcd:
                raise Day2Error("this host has no valid certificate for it")
            members = etcd.survey_of_one_cluster()
        except Day2Error as error:
            log.debug("the members of %s cannot be listed: %s", member.name, error)
            # Nobody answers. That is a cluster that is down, unless it is only our question that failed.
            if self._allow == ALWAYS or self._is_down(member, or_silent=True):
                return None
            return (
                f"etcd's member list cannot be read ({error}), so its quorum is unknown. If its certificates have"
                " expired, run day2.kubeadm.recover"
            )
        me = own_member(members, member)
        if not me:
            return "it is not in etcd's member list. Check its name and peer URLs"
        # A member that was started without a quorum answers nothing. Beside a healthy peer, silence is no proof.
        if me.error and not self._is_down(member, or_silent=all(each.error for each in members)):
            me.error = None
        log.debug("errors of the members of %s: %s", member.name, {each.label: each.error for each in members})
        refusal = etcd_refusal_reason(members, me, self._allow, self.access.inventory.etcd)
        return refusal or (self._for_api() if member.name == ETCD and self.api_needs_local_etcd() else None)

    def _is_down(self, component: Component, or_silent: bool = False) -> bool:
        """Say whether the component is known to be down, three times in a row.

        One that we cannot ask, or whose probes pass, may still work. With `or_silent`, no answer counts as down.
        """
        for _ in range(3):
            error = health.error_of(self.access, component)
            if not error or not (error.certain or (or_silent and error.silent)) or health.votes(component):
                return False
            clock.sleep(0.5)
        return True

    def _for_api(self) -> str | None:
        access, others = self.access, self.other_api_servers.errors()
        own, refusal = access.host.components[APISERVER], api_refusal_reason(others, self._allow)
        log.debug("errors of the other API servers: %s", others)
        is_unknown = not others and access.api_list_error and len(access.inventory.control_plane) != 1
        if is_unknown and self._allow != ALWAYS and not health.error_of(access, own):
            return (
                f"the other API servers cannot be listed ({access.api_list_error}), so it is unknown whether one is"
                " ready. Name them in api_servers, or set day2_allow_downtime to always"
            )
        return None if not refusal or self._is_down(own, True) else refusal
