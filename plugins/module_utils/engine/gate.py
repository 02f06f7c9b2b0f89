"""Ask the cluster, afresh and under its lock, whether a component may go down."""

from __future__ import annotations

import contextlib

from .. import clock
from ..clients import http
from ..clients.kube import Api
from ..clients.lock import ClusterLock
from ..config.args import items
from ..config.components import APISERVER, ETCD, ETCDS
from ..config.listeners import urls
from ..config.urls import endpoint, is_loopback
from ..errors import Day2Error
from ..node.component import Component
from . import health
from .access import Access
from .quorum import ALWAYS, api_objection, etcd_objection

# An election, or a member that has just come back, needs a moment.
PATIENCE = 10


class Gate:
    def __init__(self, access: Access, lock: ClusterLock | None, allow_downtime: str) -> None:
        self.access, self._lock, self._allow = access, lock, allow_downtime
        self._other_apis: list | None = None

    def require(self, name: str, doing: str = "restarting") -> None:
        deadline = clock.now() + PATIENCE
        while True:
            held = self._take_lock()
            objection = self.objection(name)
            # If etcd has only now come back, the lock can be had, and the question must be asked under it.
            if not objection and (held or not self._take_lock()):
                return
            if objection and clock.now() > deadline:
                raise Day2Error(f"Not {doing} {name} on {self.access.host.name}: {objection}")
            clock.sleep(1)

    def objection(self, name: str) -> str | None:
        if name in ETCDS:
            return self._for_etcd(self.access.host.components[name])
        return self._for_api() if name == APISERVER else None

    def spare_api_servers(self) -> dict[str, str | None]:
        self._other_apis = self._other_apis or self.access.other_api_servers()
        clients = [api for api in map(self.access.api, self._other_apis) if api]
        return dict(zip(map(str, self._other_apis), http.in_parallel(lambda api: api.trouble(), clients)))

    def ready_api_servers(self) -> list[Api]:
        """Those on other hosts."""
        ready = (self.access.api(endpoint(url)) for url, trouble in self.spare_api_servers().items() if not trouble)
        return [api for api in ready if api]

    def api_needs_local_etcd(self) -> bool:
        components = self.access.host.components
        if APISERVER not in components or ETCD not in components:
            return False
        own = [endpoint(url).host for url in items(components[ETCD].flags, "advertise-client-urls")]
        hosts = [endpoint(url).host for url in items(components[APISERVER].flags, "etcd-servers")]
        return all(is_loopback(host) or host in own for host in hosts)

    def leads(self, member: Component) -> bool:
        etcd = self.access.etcd(member.name)
        with contextlib.suppress(Day2Error):
            status = etcd.call(health.client_endpoint(member), "maintenance/status", {}) if etcd else {}
            return bool(etcd and status.get("leader") == status["header"]["member_id"])
        return False

    def hand_over_leadership(self, member: Component) -> None:
        """An explicit transfer costs a tenth of the pause that an election does. If it fails, there is an election."""
        etcd = self.access.etcd(member.name)
        with contextlib.suppress(Day2Error):
            members = etcd.roll_call() if etcd and self.leads(member) else []
            me = health.own_member(members, member)
            heirs = [each for each in members if not (each.trouble or each.learner) and each is not me]
            if etcd and heirs:
                etcd.call(health.client_endpoint(member), "maintenance/transfer-leadership", {"targetID": heirs[0].id})

    def _take_lock(self) -> bool:
        return not self._lock or self._lock.take()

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
            members = etcd.roll_call()
        except Day2Error as error:
            # Nobody answers. That is a cluster that is down, unless it is only our question that failed.
            if self._allow == ALWAYS or self._is_down(member, or_silent=True):
                return None
            return (
                f"etcd's member list cannot be read ({error}), so its quorum is unknown. If its certificates have"
                " expired, run day2.kubeadm.recover"
            )
        me = health.own_member(members, member)
        if not me:
            return "it is not in etcd's member list. Check its name and peer URLs"
        # A member that was started without a quorum answers nothing. Beside a healthy peer, silence is no proof.
        if me.trouble and not self._is_down(member, or_silent=all(each.trouble for each in members)):
            me.trouble = None
        objection = etcd_objection(members, me, self._allow, self.access.inventory.etcd)
        return objection or (self._for_api() if member.name == ETCD and self.api_needs_local_etcd() else None)

    def _is_down(self, component: Component, or_silent: bool = False) -> bool:
        """Known to be down, and not just for a moment. One that we cannot ask, or whose probes pass, may still work."""
        for _ in range(3):
            trouble = health.trouble(self.access, component)
            if not trouble or not (trouble.certain or (or_silent and trouble.silent)) or health.votes(component):
                return False
            clock.sleep(0.5)
        return True

    def _for_api(self) -> str | None:
        access, others = self.access, self.spare_api_servers()
        own, objection = access.host.components[APISERVER], api_objection(others, self._allow)
        is_unknown = not others and access.api_list_error and len(access.inventory.control_plane) != 1
        if is_unknown and self._allow != ALWAYS and not health.trouble(access, own):
            return (
                f"the other API servers cannot be listed ({access.api_list_error}), so it is unknown whether one is"
                " ready. Name them in api_servers, or set day2_allow_downtime to always"
            )
        return None if not objection or self._is_down(own, True) else objection
