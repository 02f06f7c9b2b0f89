"""Which hosts a maintenance takes, and in which order. Pure functions of what the hosts report."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from typing import Collection, Mapping, Sequence

from ...module_utils.features.maintenance.note import CLOSED, DONE, LEFT, REBOOTING
from ...module_utils.features.maintenance.options import ALWAYS, AUTO, NEVER
from ..settings.maintenance import Maintenance

# After this many seconds, an unfinished run's hosts are due again: what its tasks installed is out of date.
RESUMES_WITHIN = 24 * 3600
# What a host's answer to the step observe must hold.
OBSERVED = {
    **dict.fromkeys(("node", "boot_id", "reboot_reason", "phase", "request", "round", "absent"), str),
    **dict.fromkeys(("is_member", "has_rebooted", "holds_lock"), bool),
    **dict.fromkeys(("tried?", "down?", "without_spare?"), (list,)),
    "age": (int, float),
}


@dataclass(frozen=True)
class HostState:
    boot_id: str
    # Its node's name. A host with only etcd has none.
    node: str = ""
    # Whether it runs etcd or an API server.
    is_member: bool = False
    reboot_reason: str = ""
    # These come from its note of the latest maintenance. `age` is in seconds.
    phase: str = CLOSED
    request: str = ""
    round: str = ""
    age: float = 0
    has_rebooted: bool = False
    # The host that holds the cluster's lock while it is away, and whether that is this one.
    absent: str = ""
    holds_lock: bool = False
    # Only a host that may be due reports the rest. `refusal` says why it would not come back.
    refusal: str = ""
    tried: Sequence[str] = ()
    down: Sequence[str] = ()
    leads: bool = False
    without_spare: Sequence[str] = ()

    @property
    def is_away(self) -> bool:
        return self.phase in (LEFT, REBOOTING) or self.holds_lock


@dataclass(frozen=True)
class Turn:
    host: str
    state: HostState
    wanted: Maintenance
    # Without work, it is only brought back from an earlier run's turn. That may have done the work.
    has_work: bool = True
    is_done: bool = False

    @property
    def may_reboot(self) -> bool:
        return self.has_work and self.wanted.reboot != NEVER


@dataclass(frozen=True)
class Plan:
    # The run that this one goes on with, or else its own id.
    round: str
    # The turns in their order. Those of one batch may be taken together.
    batches: list[list[Turn]] = field(default_factory=list)
    # The hosts that the earlier run has finished.
    done: list[str] = field(default_factory=list)

    @property
    def turns(self) -> list[Turn]:
        return [turn for batch in self.batches for turn in batch]


def plan_for(
    run_id: str, states: Mapping[str, HostState], wanted: Mapping[str, Maintenance], trusted: Collection[str], size: int
) -> Plan:
    """Order the hosts that are due. `trusted` are the inventory's etcd and control-plane hosts.

    First come hosts that are away, then members with something down, since those take no second member's place. etcd's
    leader is the last member. One worker goes alone, and the others follow in batches of up to `size`.
    """
    same = {host: each for host, each in states.items() if each.request == wanted[host].request}
    open_rounds = (each.round for each in same.values() if each.phase != CLOSED and each.age < RESUMES_WITHIN)
    round_id = max(open_rounds, default=run_id)
    own = {host: each for host, each in same.items() if each.round == round_id}
    done = [host for host, each in own.items() if each.phase in (DONE, CLOSED)]
    turns = []
    for host, state in states.items():
        is_done = host in done or (host in own and state.has_rebooted)
        has_work = not is_done and _is_due(state, wanted[host])
        if has_work or state.is_away:
            turns.append(Turn(host, state, wanted[host], has_work, is_done))

    def place(turn: Turn) -> tuple[bool, ...]:
        state = turn.state
        is_worker = not state.is_member and turn.host not in trusted
        return not state.is_away, is_worker, not state.down, state.leads, bool(state.node)

    ordered = sorted(turns, key=place)
    batches: list[list[Turn]] = []
    for (is_in_service, is_worker), same_kind in itertools.groupby(ordered, lambda turn: place(turn)[:2]):
        group = list(same_kind)
        if not is_worker:
            batches += [[each] for each in group]
        elif is_in_service:
            batches += [group[:1], *(group[first:][:size] for first in range(1, len(group), size))]
        else:
            # A workload may be whole only once all of these are back.
            batches.append(group)
    return Plan(round_id, batches, done)


def refusals(plan: Plan, states: Mapping[str, HostState], controllers_boot_id: str) -> dict[str, str]:
    """Say for each host why its turn must not begin."""
    found = {}
    for turn in plan.turns:
        host, state = turn.host, turn.state
        namesakes = [name for name, each in states.items() if state.node and each.node == state.node and name != host]
        if turn.may_reboot and state.boot_id == controllers_boot_id:
            found[host] = (
                f"Ansible runs on {host}, so that host is not rebooted. Run from another machine, leave it out with"
                " --limit, or give it day2_reboot: never."
            )
        elif namesakes:
            found[host] = f"{host} and {namesakes[0]} both claim the node {state.node}. Keep one in the inventory."
        elif turn.has_work and state.refusal:
            found[host] = state.refusal
    return found


def _is_due(state: HostState, wanted: Maintenance) -> bool:
    return bool(wanted.tasks or wanted.reboot == ALWAYS or (wanted.reboot == AUTO and state.reboot_reason))
