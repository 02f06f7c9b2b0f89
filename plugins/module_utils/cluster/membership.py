"""Find this host's own member in etcd's member list."""

from __future__ import annotations

from typing import Sequence

from ..clients.etcd import Member
from ..config.args import items, last
from ..node.component import Component


def own_member(members: Sequence[Member], component: Component) -> Member | None:
    peer_urls = set(items(component.flags, "initial-advertise-peer-urls"))
    by_url = (member for member in members if peer_urls & set(member.peer_urls))
    by_name = (member for member in members if member.name == last(component.flags, "name", "default"))
    return next(by_url, None) or next(by_name, None)
