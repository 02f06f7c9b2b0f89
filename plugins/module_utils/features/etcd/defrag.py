"""Defragment this host's etcd members, and clear the alarm NOSPACE."""

from __future__ import annotations

import base64
import logging
from dataclasses import dataclass
from typing import NamedTuple, Sequence

from ... import clock, progress
from ...checks import health
from ...checks.proof import Proof, prove
from ...clients.etcd import Etcd, unproved
from ...config.components import ETCDS
from ...config.etcd_file import quota_of
from ...engine.gate import Gate
from ...engine.locking import exclusively
from ...engine.rollout_options import RolloutOptions
from ...errors import Day2Error, describe
from ...node import marker
from ...node.component import Component
from ...node.data_folder import DataFolder, require_room
from ...records import Json

log = logging.getLogger(__name__)

STEP = "defrag"
PLAYBOOK, NOSPACE = "defrag", "NOSPACE"
_MIN_UNUSED_BYTES = 10 << 20
_PROBE_KEY = base64.b64encode(b"/day2/probe").decode()


@dataclass(frozen=True)
class Options(RolloutOptions):
    # compact, followers, leaders, disarm or end, in that order.
    step: str = ""
    # Compact, and defragment even the members that would gain no room.
    force: bool = False
    # This host's members that this run has defragmented already.
    done: Sequence[str] = ()


class Size(NamedTuple):
    file: int
    in_use: int
    quota: int

    def __str__(self) -> str:
        return f"{self.in_use >> 20} of {self.file >> 20} MiB in use"


def gains(size: Size, is_full: bool) -> bool:
    """Say whether defragmenting frees enough to be worth it. The nearer the quota, the less has to be unused."""
    unused = size.file - size.in_use
    if is_full:
        return unused >= 1 << 20
    return unused >= _MIN_UNUSED_BYTES and unused >= size.file * (0.05 if size.file > 0.8 * size.quota else 0.25)


def run(options: Options) -> Json:
    host, outcomes = options.host, {}
    if options.step == "end":
        if marker.is_there(host.state, PLAYBOOK) and not options.check_mode:
            marker.lift(host.state)
        return {"changed": False}
    step = {"compact": _compact, "followers": _follower, "leaders": _leader, "disarm": _disarm}[options.step]
    for member in [host.components[name] for name in ETCDS if name in host.components]:
        try:
            marker.require_none(host.state, but=PLAYBOOK)
            outcome = step(_Member(options, member))
            log.debug("step %s on %s: %s", options.step, member.name, outcome or "nothing to do")
            if outcome:
                outcomes[member.name] = outcome
        except (Day2Error, OSError) as error:
            advice = ". Start it, or run day2.kubeadm.replace_member" if not member.process() else ""
            cause = describe(error).rstrip(". ") + advice
            text = f"{member.name} on {host.name}: {cause}. No data is lost; then run again."
            raise Day2Error(text, changed=bool(outcomes)) from None
    msg = "; ".join(f"{name}: {outcome}" for name, outcome in outcomes.items())
    return {
        "changed": bool(outcomes),
        "msg": msg,
        "defragmented": list(outcomes) if step in (_follower, _leader) else [],
    }


class _Member:
    def __init__(self, options: Options, component: Component) -> None:
        self.options, self.component, self.access = options, component, options.access
        etcd = self.access.etcd(component.name)
        if not etcd:
            raise Day2Error("this host has no valid certificate for it. Run day2.kubeadm.recover")
        self.etcd: Etcd = etcd

    def call(self, path: str, **body: object) -> Json:
        return self.etcd.call(health.client_endpoint(self.component), path, body, self.options.seconds("timeout"))

    @property
    def size(self) -> Size:
        status = self.call("maintenance/status")
        return Size(int(status["dbSize"]), int(status["dbSizeInUse"]), quota_of(self.component.flags))

    @property
    def is_full(self) -> bool:
        return any(NOSPACE in each for each in self.call("maintenance/status").get("errors", []))

    @property
    def leads(self) -> bool:
        return Gate(self.access, None, "").leads(self.component)


def _compact(member: _Member) -> str | None:
    """Drop etcd's history, if the member is full or `force` is set. The call returns once this member has done so."""
    is_full = member.is_full
    if not (is_full or member.options.force) or (member.options.check_mode and not member.leads):
        return None
    revision = member.call("maintenance/status")["header"]["revision"]
    if member.options.check_mode:
        why = "it is full, so " if is_full else ""
        return f"{why}it would be compacted to revision {revision}, and every member defragmented"
    if is_full:
        # A full etcd cannot hold the cluster's lock, so a marker on the host keeps other runs away.
        marker.place(member.options.host.state, PLAYBOOK)
    progress.waiting_for(f"{member.component.name} to compact its history to revision {revision}")
    try:
        member.call("kv/compaction", revision=revision, physical=True)
    except Day2Error as error:
        if "has been compacted" not in str(error):
            raise
        log.debug("%s is already compacted to revision %s", member.component.name, revision)
        return None
    return f"compacted to revision {revision}"


def _follower(member: _Member) -> str | None:
    return None if member.leads else _defragment(member)


def _leader(member: _Member) -> str | None:
    """Defragment the member if it is still due. Under --check the followers still seem due, so they are skipped."""
    return _defragment(member) if member.leads or not member.options.check_mode else None


def _defragment(member: _Member) -> str | None:
    options, component, access = member.options, member.component, member.access

    def is_due() -> bool:
        if options.force and component.name not in options.done:
            return True
        size, is_full = member.size, member.is_full
        log.debug("%s has %s, of a quota of %d MiB; full: %s", component.name, size, size.quota >> 20, is_full)
        # What a compaction has freed may not show yet.
        return gains(size, is_full) or (is_full and size.file > 0.8 * size.quota and not options.check_mode)

    if not is_due():
        return None
    require_room(DataFolder(component).path, member.size.in_use)
    if options.check_mode:
        Gate(access, None, options.allow_downtime).require(component.name, "defragmenting")
        return f"would be defragmented ({member.size})"
    with exclusively(options, access) as lock:
        if not is_due():
            return None
        gate, before = Gate(access, lock, options.allow_downtime), member.size
        # Some releases lose data if a member that lags is sent a snapshot meanwhile. A healthy one has caught up.
        error = member.etcd.health_error_at(health.client_endpoint(component))
        if error:
            raise Day2Error(f"it is unhealthy ({error}). Repair that first")
        gate.require(component.name, "defragmenting")
        gate.hand_over_leadership(component)
        progress.waiting_for(f"{component.name} to defragment its database ({before})")
        began = clock.now()
        member.call("maintenance/defragment")
        seconds = clock.now() - began
        if not member.is_full:
            prove([Proof(access, component.name, may_be_stale=True)], options.seconds("timeout"))
        progress.waiting_for(f"the members of {component.name} to hash their data")
        differing, uncompared = member.etcd.compare()
    if differing:
        raise Day2Error(
            f"it is defragmented, but the data of {', '.join(differing)} differs. Run day2.kubeadm.replace_member"
        )
    done = f"defragmented from {before.file >> 20} to {member.size.file >> 20} MiB in {seconds:.1f}s"
    return ", but ".join(filter(None, [done, unproved(uncompared)]))


def _disarm(member: _Member) -> str | None:
    """Clear the alarm NOSPACE once every member is below the quota, and check that a write works."""
    if not member.is_full or member.options.check_mode:
        return None
    quota = member.size.quota
    for each in member.etcd.members():
        size = int(member.etcd.status(each).get("dbSize", 0))
        if size >= quota:
            raise Day2Error(
                f"{each.label} still has {size >> 20} MiB, and the quota is {quota >> 20} MiB. Delete keys with"
                " etcdctl, or raise quota-backend-bytes on each member and restart it"
            )
    member.etcd.disarm(NOSPACE)
    member.call("kv/put", key=_PROBE_KEY)
    member.call("kv/deleterange", key=_PROBE_KEY)
    return "the alarm NOSPACE is cleared, and a write has worked"
