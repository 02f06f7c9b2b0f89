"""Compact etcd, and defragment its members one at a time."""

from __future__ import annotations

from ...module_utils.errors import Day2Error
from ...module_utils.records import Json
from ..driver.operation import Tolerate
from ..driver.run import Run
from ..driver.steps import Call
from ..settings.rollout import Restart

_STEPS = {
    "compact": "Compact etcd, if it is full or that is forced",
    "followers": "Defragment the followers",
    "leaders": "Defragment the leader",
    "disarm": "Clear the alarm NOSPACE",
}


def defragment(run: Run, options: dict[str, Json]) -> None:
    """Take the members of these hosts, each with its own options. No host begins after one has failed."""
    restart, hosts = run.settings(Restart), run.active(options)
    # Leadership moves, so a member can be met both as a follower and as the leader.
    done: dict[str, list[str]] = {host: [] for host in hosts}
    try:
        for step, title in _STEPS.items():
            calls = {
                host: Call(
                    "defrag",
                    {**restart[host].options(), **options[host], "step": step, "done": done[host]},
                    prints=True,
                )
                for host in hosts
            }
            for host, answer in run.call(
                title, calls, throttle=1, stops_on_failure=True, tolerate=Tolerate.NOTHING
            ).items():
                done[host] = [*done[host], *answer.get("defragmented", [])]
    except Day2Error:
        run.attempt("Let other runs in again", dict.fromkeys(hosts, Call("defrag", {"step": "end"})))
        raise
    run.call("Let other runs in again", dict.fromkeys(hosts, Call("defrag", {"step": "end"})))
