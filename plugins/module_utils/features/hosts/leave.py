"""On a host that leaves the cluster, or whose join has failed: stop its components, and take its members out."""

from __future__ import annotations

import logging
from dataclasses import replace

from ...clients.etcd import Etcd
from ...clients.lock import ClusterLock
from ...cluster import halt, membership
from ...config.components import APISERVER, ETCDS, KUBELET
from ...config.urls import endpoint
from ...engine.gate import Gate
from ...engine.locking import exclusively, on_this_host
from ...engine.restart import Restarter, RestartOptions
from ...errors import Day2Error
from ...node import marker, systemd
from ...records import Json
from . import wipe
from .note import BEGUN, LEFT, Note
from .options import JOIN, Options
from .roster import removal_refusal_reason

log = logging.getLogger(__name__)


def may_leave(options: Options) -> Json:
    """Refuse before the drain what `leave` would refuse after it."""
    if not Note.load(options.host.state).phase:
        _require_may_leave(options, Gate(options.access, None, options.allow_downtime))
    return {"changed": False}


def leave(options: Options) -> Json:
    """Afterwards the host runs nothing, also after a reboot. Its files stay until the step wipe."""
    host = options.host
    _require_own_attempt(options)
    if Note.load(host.state).phase == LEFT:
        return {"changed": False}
    if options.playbook == JOIN:
        wipe.end_kubeadm(host)
    etcd = _peers(options, ETCDS[0]) or _peers(options, ETCDS[1])
    if not etcd or not {APISERVER, *ETCDS} & set(host.components):
        with on_this_host(options):
            return _leave(options, None)
    with exclusively(options, options.access, etcd) as lock:
        return _leave(options, lock)


def _leave(options: Options, lock: ClusterLock | None) -> Json:
    host, timeout, gate = options.host, options.seconds("timeout"), Gate(options.access, lock, options.allow_downtime)
    members = [name for name in ETCDS if name in host.components]
    _require_own_attempt(options)
    _require_may_leave(options, gate)
    earlier = Note.load(host.state)
    units = halt.units_of(host, host.components)
    paths = sorted({*earlier.paths, *wipe.paths_of(host)})
    node, all_units = earlier.node or host.node_name, sorted({*earlier.units, *units})
    note = Note(options.playbook, node, BEGUN, paths, all_units, earlier.attempt)
    note.save(host.state)
    marker.place(host.state, options.playbook)
    restarter = Restarter(gate, RestartOptions.of(options))
    # The last vote of a member is for its own removal. So until then, a reboot must start it again.
    if KUBELET in units:
        systemd.control("stop", KUBELET)
    if APISERVER in host.components:
        restarter.end_api()
    for name in members:
        gate.hand_over_leadership(host.components[name])
        _remove_member(options, name)
    halt.halt(host, host.components, timeout)
    replace(note, phase=LEFT).save(host.state)
    return {"changed": True, "warnings": restarter.warnings, "msg": "left the cluster"}


def _require_own_attempt(options: Options) -> None:
    """A run takes back only the join that it has begun, or that it has found cut short."""
    if options.playbook == JOIN and Note.load(options.host.state).attempt != options.attempt:
        raise Day2Error("Its join is not the one that this run was to take back. Run again")


def _require_may_leave(options: Options, gate: Gate) -> None:
    host = options.host
    if not Note.load(host.state).phase:
        marker.require_none(host.state)
    for name in filter(host.components.__contains__, ETCDS):
        away = gate.absence_refusal_reason(name) if options.playbook != JOIN else None
        if away:
            raise Day2Error(away)
        _require_quorum_without(options, name)
    if APISERVER in host.components and options.playbook != JOIN:
        gate.require(APISERVER, "stopping")


def _peers(options: Options, cluster: str) -> Etcd | None:
    """Return a client that asks only the other members."""
    own, urls = options.access.etcd(cluster), options.peers.get(cluster)
    return own.at([endpoint(url) for url in urls]) if own and urls else None


def _require_quorum_without(options: Options, cluster: str) -> None:
    etcd = _peers(options, cluster)
    if not etcd and options.playbook != JOIN:
        raise Day2Error(f"It cannot ask the other members of {cluster}. Run day2.kubeadm.check")
    members = etcd.survey_of_one_cluster() if etcd else []
    me = membership.own_member(members, options.host.components[cluster])
    refusal = removal_refusal_reason(members, me) if me else None
    if refusal:
        raise Day2Error(refusal)


def _remove_member(options: Options, cluster: str) -> None:
    etcd = _peers(options, cluster)
    me = membership.own_member(etcd.members(), options.host.components[cluster]) if etcd else None
    if etcd and me:
        _require_quorum_without(options, cluster)
        etcd.keep_to([each for each in etcd.members() if each.id != me.id])
        membership.remove(etcd, me, options.seconds("timeout"))
