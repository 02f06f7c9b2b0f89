"""Rebuild one etcd member from its peers."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils.errors import Day2Error
from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Reports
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

    options = {"step": "replace", "peers": peers_in(answers), "force": settings.force}
    options.update(run.settings(Restart)[member].options())
    run.call("Rebuild the member", {member: Call("replace_member", options, prints=True)})


def peers_in(answers: Reports) -> dict[str, list[str]]:
    """Return the client URLs of the other members, by etcd cluster."""
    peers: dict[str, list[str]] = {}
    for answer in answers.values():
        for cluster, url in answer["client_urls"].items():
            peers.setdefault(cluster, []).append(url)
    return peers


OPERATION = Operation(
    steps,
    (Replacement, Restart),
    hosts=lambda inventory: inventory.etcd_and_control_plane,
    needs_lockstep=True,
    tolerates=Tolerate.NOTHING,
)
