"""The plan of a roll, as a pure function of the hosts' surveys."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Collection, Mapping

from ...module_utils.config.components import KUBELET
from ...module_utils.engine.outcome import Survey
from ...module_utils.errors import Day2Error
from ...module_utils.features.drain.forecast import Forecast

# What the answer of component_restart must hold.
SURVEY = {
    "why": {"*": str},
    "changes": {"*": [{"name": str, "before": object, "after": object}]},
    "put_back": [str],
    "removed?": [str],
    "topics": [str],
    "restarted": [str],
    "reloaded": [str],
    "reasons": {"*": str},
    "down": [str],
    "lasting?": {"*": dict},
}


@dataclass(frozen=True)
class Turn:
    host: str
    survey: Survey
    # A worker's turn is taken beside other workers', after all others.
    in_batch: bool
    is_canary: bool = False
    # If its kubelet's new settings need a node without pods: that node, and what its drain will do.
    node: str = ""
    drain: Forecast | None = None


@dataclass(frozen=True)
class Plan:
    turns: list[Turn]
    # etcd has no quorum, so what is down is started on all hosts together before the turns.
    revive: bool = False
    # By host, the nodes that a killed run has left cordoned. The drains of this one may need them.
    leftovers: Mapping[str, str] = field(default_factory=dict)


def plan_for(
    surveys: Mapping[str, Survey], workers: Collection[str], may_start_without_quorum: bool, canary: bool = False
) -> Plan:
    """Put the turns in order: first a host on which something is down, then one whose turn was cut short.

    etcd's leader goes last, so that the leadership moves only once: each move may drop a write. Workers follow.
    """
    due = {host: survey for host, survey in surveys.items() if survey.changed}
    members = {host: survey for host, survey in due.items() if host not in workers}
    no_quorum = bool(members) and not any(survey.quorum for survey in members.values())
    if no_quorum and not may_start_without_quorum and any(survey.expired for survey in members.values()):
        raise Day2Error(
            "etcd has no quorum, and certificates have expired, so a roll cannot work. Nothing was changed. Run"
            " day2.kubeadm.recover."
        )
    order = sorted(
        members, key=lambda host: (not members[host].down, not members[host].interrupted, members[host].leads)
    )
    order += [host for host in due if host in workers]
    # Even a worker goes alone, if it is the first to restart anything.
    first = next((host for host in order if canary and (due[host].restarted or due[host].reloaded)), None)
    # So does the first with a new configuration: it may have another than the control plane has tried.
    alone = (first, next((host for host in order if host in workers and due[host].changes.get(KUBELET)), None))
    turns = [Turn(host, due[host], host in workers and host not in alone, host == first) for host in order]
    return Plan(sorted(turns, key=lambda turn: turn.in_batch), no_quorum and may_start_without_quorum)
