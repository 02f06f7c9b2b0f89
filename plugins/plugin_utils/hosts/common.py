"""The steps that join and remove share."""

from __future__ import annotations

import functools
from dataclasses import asdict, dataclass
from typing import Collection, Mapping, Sequence

from ...module_utils.config.components import APISERVER
from ...module_utils.errors import Day2Error
from ...module_utils.features.hosts import roster
from ...module_utils.features.hosts.roster import Target
from ...module_utils.records import Json, record
from ..driver.operation import Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Reports, has_failed
from ..phases import timer
from ..report.words import some
from ..rollout import roll as rolls
from ..rollout.drains import Drainer
from ..rollout.roll import Rules
from ..settings.host import HostSettings
from ..settings.rollout import Restart, Rollout
from ..settings.timer import Timer
from .states import OBSERVED, Cluster, HostState, strangers

EtcdServers = Mapping[str, Mapping[str, Sequence[str]]]


def observe(run: Run) -> tuple[dict[str, HostState], Reports]:
    """Return what each host that answers is, and the others' failures. Refuse an inventory that mixes clusters."""
    call = Call("hosts", {"step": "observe"}, shape=OBSERVED)
    reports = run.attempt("Find what each host is", dict.fromkeys(run.hosts, call))
    hosts = {host: record(HostState, each) for host, each in reports.items() if not has_failed(each)}
    if not any(hosts[host].serves for host in run.inventory.control_plane if host in hosts):
        run.require(reports, Tolerate.ANYTHING)
        raise Day2Error(
            "No control-plane host of this run belongs to a cluster. Add one with --limit. If all are lost, see"
            " docs/backup.md."
        )
    text = (
        "It belongs to another cluster: it has none of this one's CAs. Take it out of the inventory, or reinstall it."
    )
    run.fail(dict.fromkeys(strangers(hosts, run.inventory.control_plane), text), Tolerate.NOTHING)
    return hosts, {host: each for host, each in reports.items() if has_failed(each)}


@dataclass(frozen=True)
class Peer:
    """The control-plane host that acts for the cluster."""

    host: str
    options: Json

    @classmethod
    def find(cls, run: Run, candidates: Sequence[str], targets: Sequence[Target]) -> tuple[Peer, Cluster]:
        """Return the first of these hosts whose API server works, and its description of the cluster."""
        errors = []
        for host in candidates:
            peer = cls(host, run.settings(Restart)[host].options())
            call = peer.call("describe", targets=[asdict(each) for each in targets])
            report = run.attempt("List the cluster's nodes and etcd's members", {host: call})[host]
            if not has_failed(report):
                return peer, record(Cluster, report)
            errors.append(f"{host}: {report['msg']}")
        advice = "Without a working control plane no host can be added or removed. See docs/recovery.md."
        raise Day2Error("\n".join([*errors, advice]))

    def call(self, step: str, **more: object) -> Call:
        return Call("hosts", {**self.options, "step": step, **more}, prints=True)

    def do(self, run: Run, title: str, step: str, **more: object) -> Json:
        return run.call(title, {self.host: self.call(step, **more)}, tolerate=Tolerate.NOTHING)[self.host]

    def forget(self, run: Run, targets: Sequence[Target]) -> None:
        if targets:
            title = f"Remove the etcd members and Nodes of {some([each.name for each in targets])}"
            self.do(run, title, "forget", targets=[asdict(each) for each in targets])


def own_call(run: Run, host: str, step: str, **more: object) -> Call:
    return Call("hosts", {**run.settings(Restart)[host].options(), "step": step, **more}, prints=True)


def drain(run: Run, playbook: str, host: str, node: str) -> None:
    answer = Drainer(playbook, run.first(Rollout).drain).drain(run, host, {host: node})
    if has_failed(answer):
        run.fail({host: answer["msg"]}, Tolerate.NOTHING)


def etcd_servers_due(hosts: Mapping[str, HostState], cluster: Cluster, gone: Collection[str]) -> EtcdServers:
    """Return the new URLs of each API server whose list does not match the members that stay."""
    due = {}
    for host, state in hosts.items():
        lists = state.etcd_servers if state.serves and not set(state.addresses) & set(gone) else {}
        wanted = {name: roster.following(urls, cluster.members_of(name), gone) for name, urls in lists.items()}
        is_own_member = all(len(urls) == 1 for urls in lists.values()) and cluster.is_stacked
        if not is_own_member and wanted != {name: list(urls) for name, urls in lists.items()}:
            due[host] = wanted
    return due


def repoint(run: Run, peer: Peer, cluster: Cluster, due: EtcdServers) -> None:
    """Give the API servers their new lists, one at a time, and then kubeadm-config."""
    if due:
        calls = {host: own_call(run, host, "stage_etcd_servers", peers=due[host], stage_id=run.id) for host in due}
        staged = run.call("Stage etcd's URLs for each API server", calls, tolerate=Tolerate.NOTHING)
        pending = rolls.pending_for(run, staged, [APISERVER])
        rolls.carry_out(run, rolls.prepare(run, pending, Rules(may_force=False, may_defer=False)))
    if not cluster.is_stacked and not run.check_mode:
        peer.do(run, "Record etcd's URLs in kubeadm-config", "record_etcd_servers")


def install_timers(run: Run, timers: Mapping[str, Json]) -> None:
    """Install these timers with their own settings, and with the hosts that the inventory has now."""
    restart, own, work = run.settings(Restart), run.settings(HostSettings), {}
    for host in run.active(timers):
        hosts = {"api_servers": restart[host].api_servers, "first_etcd": run.inventory.first_etcd}
        wanted = Timer(timers[host]["schedule"], {**timers[host]["settings"], **hosts})
        work[host] = functools.partial(timer.install, wanted, own[host])
    run.call("Bring the timers in line with the hosts", work, tolerate=Tolerate.ANYTHING)
