"""Decide whether one more etcd member or API server may go down. No function here does I/O."""

from __future__ import annotations

from typing import Mapping, Sequence

from ..clients.etcd import Member

AUTO, ALWAYS, NEVER = "auto", "always", "never"
_ALLOW = "Set day2_allow_downtime to auto to accept a short outage"
_FINISH = "Run day2.kubeadm.replace_member for the host that does not vote"


def etcd_refusal_reason(
    members: Sequence[Member], me: Member, allow_downtime: str, hosts: Sequence[str] = ()
) -> str | None:
    """Say why this member may not stop, or return None. `hosts` are those that the inventory has for etcd."""
    if me.error or me.learner or allow_downtime == ALWAYS:
        return None
    voters = [member for member in members if not member.learner]
    down = [member for member in voters if member.error]
    remaining, quorum = len(voters) - len(down) - 1, len(voters) // 2 + 1
    if remaining >= quorum:
        return None
    counts = f"only {remaining} of {len(voters)} voters would remain and quorum needs {quorum}"
    if down:
        names = " and ".join(member.label for member in down)
        evidence = ", ".join(f"{member.label} is unhealthy ({member.error})" for member in down)
        return f"{evidence}, so {counts}. Repair {names}, then run again"
    learners = " and ".join(member.label for member in members if member.learner)
    if learners:
        return f"{learners} is only a learner, so {counts}. {_FINISH}, or promote or remove it with etcdctl"
    if len(voters) < len(hosts):
        return (
            f"the inventory has {len(hosts)} hosts for etcd ({', '.join(hosts)}), but its voters are"
            f" {', '.join(member.label for member in voters)}, so {counts}. {_FINISH}. Take a host that is to have no"
            " member out of the group etcd"
        )
    return None if allow_downtime == AUTO else f"{counts}. {_ALLOW}"


def api_refusal_reason(others: Mapping[str, str | None], allow_downtime: str) -> str | None:
    """Say why this API server may not stop, or return None. `others` maps each other server to its error."""
    if allow_downtime == ALWAYS or None in others.values():
        return None
    if others:
        return f"no other API server is ready ({'; '.join(map(str, others.values()))}). Repair one, then run again"
    return None if allow_downtime == AUTO else f"it is the only API server. {_ALLOW}"
