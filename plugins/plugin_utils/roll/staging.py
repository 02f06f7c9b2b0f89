"""Which hosts have failed on their way to a roll, in our own tasks or in any other."""

from __future__ import annotations

from typing import Any, Mapping

from ..run_folder import shared_note
from . import ledger


def note(play: str, host: str, *, under_way: bool) -> None:
    """Staging is under way from a role's settings until its plan, or until the host turns out to be unreachable."""
    with shared_note("staging", play, host) as known:
        known["under_way"] = under_way


def failed_hosts(play: str, variables: Mapping[str, Any]) -> list[str]:
    """Return the hosts whose failure a plugin of ours has seen, and those that Ansible has dropped while they staged.

    An unreachable host is not among them: each turn's gate decides whether the cluster can do without it.
    """
    alive = set(variables["ansible_play_hosts"])
    return [
        host
        for host in variables["ansible_play_hosts_all"]
        if ledger.read(play, host).refused or (host not in alive and _is_under_way(play, host))
    ]


def _is_under_way(play: str, host: str) -> bool:
    with shared_note("staging", play, host) as known:
        return bool(known.get("under_way"))
