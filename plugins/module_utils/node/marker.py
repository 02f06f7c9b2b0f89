"""A note that keeps other runs and the timer off this host, for work during which etcd cannot hold a lock."""

from __future__ import annotations

from ..errors import Day2Error
from .state import State

_FILE = "marker.json"


def place(state: State, playbook: str) -> None:
    if _playbook(state) != playbook:
        state.save({"playbook": playbook}, _FILE)


def lift(state: State) -> None:
    if _playbook(state):
        state.save(None, _FILE)


def is_there(state: State, playbook: str) -> bool:
    return _playbook(state) == playbook


def refusal_reason(state: State) -> str | None:
    playbook = _playbook(state)
    if not playbook:
        return None
    return f"A run of day2.kubeadm.{playbook} is under way here, or was cut short. Let it finish, or run it again"


def require_none(state: State, but: str = "") -> None:
    """Raise Day2Error if this host has the marker of any playbook other than `but`."""
    if _playbook(state) not in ("", but):
        raise Day2Error(f"{refusal_reason(state)}")


def _playbook(state: State) -> str:
    return str(state.load(_FILE).get("playbook", ""))
