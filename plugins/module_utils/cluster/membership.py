"""Find this host's own member in etcd's member list, and change that list."""

from __future__ import annotations

import logging
from typing import Callable, Sequence

from .. import clock, progress
from ..clients.etcd import Etcd, Member
from ..config.args import items, last
from ..errors import Day2Error
from ..node.component import Component

log = logging.getLogger(__name__)


def own_member(members: Sequence[Member], component: Component) -> Member | None:
    peer_urls = set(items(component.flags, "initial-advertise-peer-urls"))
    by_url = (member for member in members if peer_urls & set(member.peer_urls))
    by_name = (member for member in members if member.name == last(component.flags, "name", "default"))
    return next(by_url, None) or next(by_name, None)


def change(etcd: Etcd, verb: str, **body: object) -> None:
    log.debug("asking etcd to %s a member", verb)
    etcd.call_any(f"cluster/member/{verb}", body, 15)


def retry(what: str, act: Callable[[], object], timeout: float) -> None:
    """Repeat a change of membership until etcd accepts it.

    etcd refuses until its members have been connected for five seconds, and until a learner has caught up.
    """
    deadline = clock.now() + timeout
    while True:
        try:
            act()
            return
        except Day2Error as error:
            if clock.now() > deadline:
                raise Day2Error(f"etcd does not {what}: {error}") from None
            progress.waiting_for(f"etcd to {what}: {error}")
        clock.sleep(0.5)


def remove(etcd: Etcd, member: Member, timeout: float) -> None:
    def unless_gone() -> None:
        if any(each.id == member.id for each in etcd.members()):
            change(etcd, "remove", ID=member.id)

    retry(f"remove {member.label}", unless_gone, timeout)
