"""The plan of a roll, as a pure function of the hosts' surveys."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Collection, Mapping

from ...module_utils.engine.outcome import Survey
from ...module_utils.errors import Day2Error


@dataclass(frozen=True)
class Turn:
    host: str
    survey: Survey
    # A worker's turn is taken beside other workers', after all others.
    in_batch: bool


@dataclass(frozen=True)
class Plan:
    turns: list[Turn]
    # etcd has no quorum, so what is down is started on all hosts together before the turns.
    revive: bool = False


def plan_for(surveys: Mapping[str, Survey], workers: Collection[str], may_revive: bool) -> Plan:
    """A host on which something is down goes first, then one whose turn was cut short. Otherwise the order stays."""
    due = {host: survey for host, survey in surveys.items() if survey.changed}
    members = {host: survey for host, survey in due.items() if host not in workers}
    no_quorum = bool(members) and not any(survey.quorum for survey in members.values())
    if no_quorum and not may_revive and any(survey.expired for survey in members.values()):
        raise Day2Error(
            "etcd has no quorum, and certificates have expired, so a roll cannot work. Nothing was changed. Run"
            " day2.kubeadm.recover."
        )
    order = sorted(members, key=lambda host: (not members[host].down, not members[host].interrupted))
    order += [host for host in due if host in workers]
    return Plan([Turn(host, due[host], host in workers) for host in order], no_quorum and may_revive)
