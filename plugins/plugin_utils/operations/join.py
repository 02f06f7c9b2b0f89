"""Add the inventory's hosts that the cluster lacks. A blank host takes its dead namesake's place."""

from __future__ import annotations

import functools
from dataclasses import asdict, replace
from typing import Mapping, Sequence

from ...module_utils.config.components import APISERVER
from ...module_utils.config.releases import release
from ...module_utils.features.hosts.options import JOIN
from ...module_utils.records import Json
from .. import addresses
from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Link, Reports, has_failed
from ..hosts import arrivals, common
from ..hosts.arrivals import Arrival
from ..hosts.common import Peer, own_call
from ..hosts.states import Cluster, HostState
from ..phases import discovery, everyone, kubelet
from ..phases.programs import with_programs
from ..report.words import some
from ..rollout.roll import Rules
from ..settings.discovery import Discovery
from ..settings.kubelet import Kubelet
from ..settings.membership import Joining
from ..settings.rollout import Restart, Rollout

_BY_KUBESPRAY = "Kubespray's hosts have its own kubelet files and certificates. Add it with Kubespray's cluster.yml."


def steps(run: Run) -> None:
    if not run.hosts:
        return
    everyone.require_no_serial(run, JOIN)
    hosts, failures = common.observe(run)
    run.require(failures)
    coming = arrivals.arrivals(run.inventory, hosts, run.settings(Joining))
    if run.first(Joining).is_kubespray:
        run.fail({each.host: _BY_KUBESPRAY for each in coming}, Tolerate.NOTHING)
    # The sender of the keys must have them all.
    serving = [host for host in run.active(run.inventory.control_plane) if hosts[host].serves]
    serving.sort(key=lambda host: -len(hosts[host].ca_keys))
    peer, cluster = Peer.find(run, serving, [each.target for each in coming])
    coming = [replace(each, target=cluster.with_addresses(each.target)) for each in coming]
    run.fail(arrivals.refusals(run.inventory, hosts, cluster, coming), Tolerate.NOTHING)

    repointing = common.etcd_servers_due(hosts, cluster, ())
    unfinished = [host for host, each in hosts.items() if each.playbook == JOIN and each.components]
    new = list(dict.fromkeys([*(each.host for each in coming), *unfinished]))
    if not (new or repointing or cluster.has_tokens):
        return
    lines = [*arrivals.plan_lines(cluster, coming, peer.host)]
    lines += [f"{some(list(repointing))}: give the API server the URLs of etcd's members."] * bool(repointing)
    run.show_plan(lines or ["Finish the join of an earlier run."])
    half_joined = [each for each in coming if each.is_half_joined and not run.check_mode]
    for each in half_joined:
        # Its kubelet may have taken pods since.
        if each.target.name in cluster.nodes:
            common.drain(run, JOIN, each.host, each.target.name)
    _take_back(run, peer, cluster, [(each, hosts[each.host].attempt) for each in half_joined])
    keys = _prepare(run, cluster, coming)
    if run.check_mode:
        run.outcome.changed = True
        return
    peer.forget(run, [each.target for each in coming if not each.is_half_joined and cluster.has(each.target)])
    for batch in _batches(coming, run.first(Rollout).worker_batch):
        _join(run, peer, cluster, batch, keys)
    common.repoint(run, peer, cluster, repointing)
    names = {each.host: each.target.name for each in coming}
    _finish(run, peer, hosts, {host: names.get(host, hosts[host].node) for host in new})
    if any(each.is_control_plane and not cluster.has(each.target) for each in coming):
        run.outcome.conclusion.append("Add the new control-plane hosts to your load balancers.")


def _prepare(run: Run, cluster: Cluster, coming: Sequence[Arrival]) -> Reports:
    settings, work = run.settings(Joining), {}
    for each in coming:
        call = own_call(run, each.host, "prepare", **_options(settings[each.host], cluster, each))
        work[each.host] = functools.partial(
            with_programs, replace(call, shape={"public_key": str}), settings[each.host].binaries
        )
    return run.call("Fetch the programs, and try the endpoint", work, tolerate=Tolerate.NOTHING)


def _options(settings: Joining, cluster: Cluster, arrival: Arrival) -> Json:
    return {
        **settings.options("address", "ignore_preflight_errors"),
        "node": arrival.target.name,
        "version": str(release(cluster.running)),
        "server": cluster.server,
        "runtime": cluster.runtime,
        "ca_data": cluster.ca_data,
    }


def _batches(coming: Sequence[Arrival], size: int) -> list[list[Arrival]]:
    workers = [each for each in coming if not each.is_control_plane]
    size = size or len(workers) or 1
    alone = [[each] for each in coming if each.is_control_plane]
    return [*alone, *(workers[start : start + size] for start in range(0, len(workers), size))]


def _join(run: Run, peer: Peer, cluster: Cluster, batch: Sequence[Arrival], keys: Reports) -> None:
    """Join these hosts. Take back those that fail, and then stop."""
    settings, names = run.settings(Joining), some([each.host for each in batch])
    receivers = {
        each.target.name: {"public_key": keys[each.host]["public_key"], "is_trusted": each.is_control_plane}
        for each in batch
    }
    sealed = peer.do(run, f"Seal what {names} must have", "offer", receivers=receivers)["sealed"]
    calls = {}
    for each in batch:
        options = _options(settings[each.host], cluster, each)
        calls[each.host] = own_call(run, each.host, "join", attempt=run.id, sealed=sealed[each.target.name], **options)
    reports = run.attempt(f"Join {names}", calls)
    failed = [each for each in batch if has_failed(reports[each.host])]
    if not failed:
        return
    touched = [(each, run.id) for each in failed if not reports[each.host].get("is_untouched")]
    left = _take_back(run, peer, cluster, touched, may_fail=True)
    run.attempt("Delete the tokens", {peer.host: peer.call("admit")})
    state = (
        f"{some(left)} could not be taken back. The next run does that." if left else "No member or Node is left of it."
    )
    run.outcome.next_step = f"{state} Correct the cause, then run again."
    run.require(reports, Tolerate.NOTHING)


def _take_back(
    run: Run, peer: Peer, cluster: Cluster, attempts: Sequence[tuple[Arrival, str]], may_fail: bool = False
) -> list[str]:
    """Undo these runs' joins, and wipe the hosts. With `may_fail`, return those where that has failed."""
    left = []
    for each, attempt in attempts:
        peers = cluster.client_urls(without=each.target)
        leave = own_call(run, each.host, "leave", playbook=JOIN, attempt=attempt, peers=peers)
        reports = run.attempt(f"Take back the join of {each.host}", {each.host: leave})
        has_left = not has_failed(reports[each.host])
        forget = peer.call("forget", targets=[asdict(replace(each.target, is_stopped=has_left))])
        reports.update(run.attempt(f"Remove the member and the Node of {each.host}", {peer.host: forget}))
        if not any(map(has_failed, reports.values())):
            reports = run.attempt(f"Wipe {each.host}", {each.host: own_call(run, each.host, "wipe")})
        if may_fail:
            left += [each.host] * any(map(has_failed, reports.values()))
        else:
            run.require(reports, Tolerate.NOTHING)
    return left


def _finish(run: Run, peer: Peer, hosts: Mapping[str, HostState], nodes: Mapping[str, str]) -> None:
    """Give the new hosts what their peers have beyond kubeadm's work. `nodes` has their names."""
    admit = functools.partial(_admit, peer.call("admit", nodes=list(nodes.values())), list(nodes))
    run.call("Delete the tokens, and reach the new kubelets", {peer.host: admit}, tolerate=Tolerate.NOTHING)
    wanted = {host: each for host, each in run.settings(Kubelet).items() if host in nodes}
    if wanted:
        kubelet.carry_out(run, kubelet.prepare(run, wanted, Rules(may_force=False, may_defer=False)))
    discovery.write(run, nodes)
    timers = {
        host: arrivals.timer_for(host, run.inventory, hosts) if host in nodes else each.timer
        for host, each in hosts.items()
    }
    common.install_timers(run, {host: each for host, each in timers.items() if each and nodes})
    run.call("Note that the join is finished", {host: own_call(run, host, "close") for host in run.active(nodes)})


def _admit(call: Call, new: Sequence[str], link: Link) -> Json:
    """A new kubelet that asks for a serving certificate gets one, since the cluster's configuration has it ask."""
    names = {
        host: {**each, "serves": each["serves"] or host in new} for host, each in addresses.for_kubelets(link).items()
    }
    return link.call(replace(call, options={**call.options, "kubelet_hosts": names}))


OPERATION = Operation(
    steps,
    (Joining, Kubelet, Discovery, Restart, Rollout),
    restarts=[APISERVER],
    needs_lockstep=True,
)
