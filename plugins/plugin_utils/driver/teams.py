"""Which hosts take an operation's steps together, and with what settings."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Mapping, Sequence

from ..inventory import Inventory
from ..run_state import RunState
from ..settings.base import Settings
from .progress import RoleProgress


@dataclass
class Team:
    """The hosts that have begun one role together: a play's batch, or under the strategy free a single host."""

    operation: str = ""
    inventory: Inventory = field(default_factory=lambda: Inventory([], [], []))
    # The hosts of the batch, in the play's order. Those that skip the role never join.
    order: list[str] = field(default_factory=list)
    # Names this use of the role, across batches.
    role: str = ""
    check_mode: bool = False
    has_any_errors_fatal: bool = False
    keeps_lockstep: bool = True
    hosts: list[str] = field(default_factory=list)
    # Those of them that Ansible counts as failed. After any_errors_fatal it still runs a `rescue` for such a host.
    in_rescue: list[str] = field(default_factory=list)
    # From the first step on, nobody can join.
    has_begun: bool = False

    def running(self, variables: Mapping[str, Any]) -> set[str]:
        """Return the hosts that Ansible still runs tasks for."""
        return {*variables["ansible_play_batch"], *self.in_rescue}


@dataclass(frozen=True)
class SettingsResult:
    """One host's settings, or why they could not be read."""

    settings: Mapping[type, Settings] = field(default_factory=dict)
    error: str = ""


@dataclass
class LatestRole:
    """What a host's later tasks need of the latest role that it has begun."""

    team: str = ""
    is_read_only: bool = False
    # The latest of each kind, of whichever role.
    settings: dict[type, Settings] = field(default_factory=dict)
    # How often it has begun each operation in each play.
    counts: dict[tuple[str, str], int] = field(default_factory=dict)


@dataclass
class _Batches:
    """Under `serial` one task starts a team for each batch."""

    count: int = 0


def join(state: RunState, host: str, play: str, task: str, new: Team, all_hosts: Sequence[str] = ()) -> None:
    """Put the host into the team that this task starts. `new` describes that team, and `all_hosts` are the play's."""
    with state.held(LatestRole, host) as latest, state.held(_Batches, task) as batches:
        count = latest.counts[play, new.operation] = latest.counts.get((play, new.operation), 0) + 1
        if state.read(Team, f"{task}/{batches.count}").has_begun:
            batches.count += 1
        latest.team = f"{task}/{batches.count}"
        new.role = f"{play}/{new.operation}/{count}"
        team = state.find(Team, latest.team) or new
        if not state.find(RoleProgress, team.role):
            state.write(RoleProgress(), team.role)
        team.hosts.append(host)
        if host not in team.order:
            team.in_rescue.append(host)
            team.order = [each for each in all_hosts if each in (*team.order, host)]
        state.write(team, latest.team)


def note_settings(state: RunState, host: str, result: SettingsResult, is_read_only: bool = False) -> None:
    with state.held(LatestRole, host) as latest:
        latest.is_read_only = is_read_only
        latest.settings.update(result.settings)
        state.write(result, latest.team, host)
