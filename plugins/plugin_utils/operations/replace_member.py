"""Rebuild one etcd member from its peers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Mapping

from ...module_utils.errors import Day2Error
from ...module_utils.records import Json
from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Reports
from ..report.words import some
from ..settings.base import Settings, Source, derived, variable
from ..settings.rollout import Restart
from ..settings.variables import Variables


def _member(source: Source) -> str:
    return source.variables.choice("day2_member", tuple(source.inventory.etcd_members))


@dataclass(frozen=True)
class Replacement(Settings):
    member: str = derived(_member)
    force: bool = variable("day2_force_replace", Variables.flag)


def steps(run: Run) -> None:
    settings = run.first(Replacement)
    member = settings.member
    if member not in run.hosts:
        raise Day2Error(f"day2_member is {member}, which is left out of this run. Use no --limit or serial.")
    unless = "" if settings.force else ", unless it is healthy and has its peers' data"
    run.show_plan([f"Remove the etcd member on {member}, add it as a learner, and promote it{unless}."])

    # The member's own gate decides whether it can do without a peer that does not answer.
    calls = {host: Call("replace_member", {"step": "observe"}) for host in run.hosts if host != member}
    answers = run.call("Find where the other members answer", calls, tolerate=Tolerate.ANYTHING)

    options = {"step": "replace", **peers_in(answers), "force": settings.force}
    options.update(run.settings(Restart)[member].options())
    run.call("Rebuild the member", {member: Call("replace_member", options, prints=True)})


def peers_in(answers: Reports) -> Json:
    """Return the other members' client URLs by etcd cluster, and the clusters that a restore has made."""
    clusters: dict[str, dict[str, Json]] = {}
    for host, answer in answers.items():
        for name, member in answer["members"].items():
            clusters.setdefault(name, {})[host] = member
    for name, members in clusters.items():
        _require_one_cluster(name, members)
    return {
        "peers": {name: [each["url"] for each in members.values()] for name, members in clusters.items()},
        "restored": [
            name for name, members in clusters.items() if any(each["is_restored"] for each in members.values())
        ],
    }


def _require_one_cluster(name: str, members: Mapping[str, Json]) -> None:
    """A wiped member may have founded an empty cluster. A good member must never be rebuilt from that."""
    sides: dict[str, list[str]] = {}
    for host, member in members.items():
        sides.setdefault(member["cluster_id"], []).append(host)
    if len(sides) > 1:
        where = "; ".join(f"one on {some(hosts)}" for hosts in sides.values())
        raise Day2Error(
            f"The other members of {name} serve different clusters ({where}), so the wrong data might be copied."
            " Nothing was changed. Run day2.kubeadm.check, and follow its advice."
        )


OPERATION = Operation(
    steps,
    (Replacement, Restart),
    hosts=lambda inventory: inventory.etcd_and_control_plane,
    needs_lockstep=True,
    tolerates=Tolerate.NOTHING,
)
