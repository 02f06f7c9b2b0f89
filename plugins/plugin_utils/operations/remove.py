"""Take named hosts, alive or dead, out of the cluster."""

from __future__ import annotations

import difflib
import functools
from typing import Mapping, Sequence

from ...module_utils.config.components import APISERVER
from ...module_utils.errors import Day2Error
from ...module_utils.features.hosts.options import REMOVE
from .. import addresses
from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Controller
from ..hosts import common, departures
from ..hosts.common import Peer, own_call
from ..hosts.departures import Departure
from ..hosts.states import Cluster, HostState
from ..phases import everyone, timer
from ..report.words import some
from ..rollout import drains
from ..rollout.drains import Drainer
from ..rollout.plan_text import labelled
from ..settings.host import HostSettings
from ..settings.membership import Removal
from ..settings.rollout import Restart, Rollout
from ..settings.timer import Timer


def steps(run: Run) -> None:
    if not run.hosts:
        return
    everyone.require_no_serial(run, REMOVE)
    wanted = run.first(Removal)
    hosts, failures = common.observe(run)
    serving = [host for host in run.inventory.control_plane if host in hosts and hosts[host].serves]
    known, cluster = run.once(_known_hosts), Peer.find(run, serving, [])[1]
    going = departures.in_order([departures.departure_of(name, hosts, known, cluster) for name in wanted.names])
    gone = {each.host for each in going}
    # That a dead host does not answer is no failure.
    run.require({host: each for host, each in failures.items() if not (host in gone and each.get("unreachable"))})
    run.keep_to(hosts)
    staying = [host for host in serving if host not in gone]
    if not staying:
        raise Day2Error("No control-plane host would be left. First add another with day2.kubeadm.join.")
    peer, cluster = Peer.find(run, staying, [each.target for each in going])
    refusals = list(departures.refusals(hosts, cluster, going))
    if refusals:
        raise Day2Error("\n".join([*refusals, "Nothing was changed."]))
    run.outcome.conclusion += [
        _unknown(cluster, each) for each in going if not (each.state or cluster.has(each.target))
    ]
    going = [each for each in going if each.state or cluster.has(each.target)]
    if going:
        _remove(run, peer, cluster, hosts, going)
        run.outcome.conclusion += departures.consequences(cluster, going, wanted.is_kubespray)


def _remove(run: Run, peer: Peer, cluster: Cluster, hosts: Mapping[str, HostState], going: Sequence[Departure]) -> None:
    drainer, gone = Drainer(REMOVE, run.first(Rollout).drain), [each.host for each in going]
    # A host that has begun to leave has been drained, and its kubelet may be stopped.
    nodes = {each.host: each.target.name for each in going if each.state and each.state.playbook != REMOVE}
    nodes = {host: name for host, name in nodes.items() if name in cluster.nodes}
    forecasts = _foresee(run, drainer, nodes)
    # A dead member's removal, which comes first, may open the gate for the others.
    if going[0].state:
        calls = {each.host: _own_step(run, cluster, each, "may_leave") for each in going}
        run.call("Refuse what would stop a host from leaving", calls, tolerate=Tolerate.NOTHING)
    others = {host: each for host, each in hosts.items() if host not in gone}
    repointing = common.etcd_servers_due(
        others, cluster, [address for each in going for address in each.target.addresses]
    )
    lines = [f"{some(list(repointing))}: give the API server the URLs of the members that stay."] * bool(repointing)
    for each in going:
        lines += [departures.plan_line(cluster, each), *labelled(forecasts.get(each.host, ()))]
    run.show_plan(lines)
    if run.check_mode:
        run.outcome.changed = True
        return
    run.outcome.next_step = "Correct that, then run again to finish the removal."
    common.repoint(run, peer, cluster, repointing)
    for each in going:
        if each.host in nodes:
            common.drain(run, REMOVE, each.host, each.target.name)
        if each.state:
            _leave(run, peer, cluster, each, each.state)
        else:
            peer.forget(run, [each.target])
    common.install_timers(run, {host: each.timer for host, each in others.items() if each.timer})


def _foresee(run: Run, drainer: Drainer, nodes: drains.Nodes) -> dict[str, list[tuple[str, str]]]:
    """Return each drain's entries for the plan. Refuse one that cannot finish."""
    outlook = drainer.foresee(run, nodes) if nodes else None
    run.fail(outlook.refusals() if outlook else {}, Tolerate.NOTHING)
    return (
        {host: list(drains.described(each, is_final=True)) for host, each in outlook.forecasts.items()}
        if outlook
        else {}
    )


def _leave(run: Run, peer: Peer, cluster: Cluster, departure: Departure, state: HostState) -> None:
    host, nothing = departure.host, Tolerate.NOTHING
    leave = _own_step(run, cluster, departure, "leave")
    run.call(f"Stop {host}, and take it out of etcd", {host: leave}, tolerate=nothing)
    peer.forget(run, [departure.target])
    if state.timer:
        absent = Timer({"state": "absent"}, {})
        removal = functools.partial(timer.install, absent, run.settings(HostSettings)[host])
        run.call(f"Remove the timer of {host}", {host: removal}, tolerate=nothing)
    archives = (state.timer.get("settings", {}).get("backup") or {}).get("folder", "")
    run.call(f"Wipe {host}", {host: own_call(run, host, "wipe", archives_dir=archives)}, tolerate=nothing)


def _own_step(run: Run, cluster: Cluster, departure: Departure, step: str) -> Call:
    return own_call(run, departure.host, step, playbook=REMOVE, peers=cluster.client_urls(without=departure.target))


def _known_hosts(controller: Controller) -> dict[str, list[str]]:
    """Return the inventory's hosts, each with its names and addresses if it is trusted. Those come first."""
    trusted = addresses.names_by_host(controller, controller.inventory.etcd_and_control_plane)
    return {**trusted, **{host: [] for host in controller.inventory.cluster if host not in trusted}}


def _unknown(cluster: Cluster, departure: Departure) -> str:
    near = difflib.get_close_matches(departure.target.name, cluster.nodes, 1)
    hint = f" The nearest name is {near[0]}." if near and not departure.host else ""
    return f"The cluster has no node or etcd member {departure.target.name}.{hint}"


OPERATION = Operation(steps, (Removal, Restart, Rollout), restarts=[APISERVER], needs_lockstep=True)
