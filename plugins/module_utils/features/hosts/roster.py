"""The cluster's nodes and etcd members, and the rules for changing them. No function here does I/O."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Collection, Sequence

from ...clients.etcd import Member
from ...config.urls import endpoint, is_loopback


@dataclass(frozen=True)
class Target:
    """A host whose Node and etcd members are to go."""

    name: str
    # By these its members are found, since those may have other names. A worker has none.
    addresses: Sequence[str] = ()
    # Whether the host itself has said that it runs nothing any more.
    is_stopped: bool = False

    def owns(self, member: Member) -> bool:
        return member.name == self.name or bool(addresses_of(member) & set(self.addresses))


def addresses_of(member: Member) -> set[str]:
    hosts = {endpoint(url).host for url in (*member.peer_urls, *member.client_urls)}
    return {each for each in hosts if not is_loopback(each)}


def removal_refusal_reason(members: Sequence[Member], leaving: Member) -> str | None:
    """Say why a member cannot be removed now, or return None. etcd needs a quorum before and after."""
    voters = [each for each in members if not each.learner]
    staying = [each for each in voters if each.id != leaving.id]
    if not staying:
        return f"{leaving.label} is etcd's only member. First add another"
    down = ", ".join(f"{each.label} is unhealthy ({each.error})" for each in voters if each.error)
    if not _has_quorum(voters):
        return f"etcd has no quorum: {down}. Bring a member back, or run day2.kubeadm.restore"
    if not _has_quorum(staying):
        return f"etcd would lose its quorum without {leaving.label}, since {down}. First repair or remove that member"
    return None


def addition_refusal_reason(members: Sequence[Member]) -> str | None:
    """Say why etcd cannot take a new member now, or return None."""
    for member in members:
        if member.error or member.learner:
            state = "is only a learner" if member.learner else f"is unhealthy ({member.error})"
            return (
                f"The etcd member {member.label} {state}, and etcd takes no new member meanwhile. Repair it, or name it"
                " to day2.kubeadm.remove"
            )
    return None


def following(urls: Sequence[str], members: Sequence[Member], gone: Collection[str]) -> list[str]:
    """Return an API server's list of etcd's URLs without the `gone` addresses, and with the members that it lacks.

    A list that names anything but members, such as the loopback or a balancer, gets no new entries.
    """
    kept = [url for url in urls if endpoint(url).host not in gone]
    staying = [each for each in members if not each.learner and not addresses_of(each) & set(gone)]
    known = {address for each in staying for address in addresses_of(each)}
    named = {endpoint(url).host for url in kept}
    if not named <= known:
        return kept
    return [*kept, *(each.client_urls[0] for each in staying if each.client_urls and not addresses_of(each) & named)]


def _has_quorum(voters: Sequence[Member]) -> bool:
    return 2 * sum(not each.error for each in voters) > len(voters)
