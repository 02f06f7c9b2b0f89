"""Defragment this host's members, and clear the alarm NOSPACE."""

from __future__ import annotations

import base64
from dataclasses import dataclass
from typing import NamedTuple, Sequence

from ... import clock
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

STEP = "defrag"
PLAYBOOK, NOSPACE = "defrag", "NOSPACE"
_LEAST = 10 << 20
_PROBE = base64.b64encode(b"/day2/probe").decode()


@dataclass(frozen=True)
class Options(RolloutOptions):
    step: str = ""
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
    """The nearer it is to its quota, the less has to be unused."""
    unused = size.file - size.in_use
    if is_full:
        return unused >= 1 << 20
    return unused >= _LEAST and unused >= size.file * (0.05 if size.file > 0.8 * size.quota else 0.25)


def run(options: Options) -> Json:
    host, said = options.host, {}
    if options.step == "end":
        if marker.is_there(host.state, PLAYBOOK) and not options.check_mode:
            marker.lift(host.state)
        return {"changed": False}
    step = {"compact": _compact, "followers": _follower, "leaders": _any, "disarm": _disarm}[options.step]
    for member in (host.components[name] for name in ETCDS if name in host.components):
        try:
            marker.require_none(host.state, but=PLAYBOOK)
            outcome = step(_Member(options, member))
            said.update({member.name: outcome} if outcome else {})
        except (Day2Error, OSError) as error:
            advice = ". Start it, or run day2.kubeadm.replace_member" if not member.process() else ""
            cause = describe(error).rstrip(". ") + advice
            text = f"{member.name} on {host.name}: {cause}. No data is lost; then run again."
            raise Day2Error(text, changed=bool(said)) from None
    msg = "; ".join(f"{name}: {outcome}" for name, outcome in said.items())
    return {"changed": bool(said), "msg": msg, "defragmented": list(said) if step in (_follower, _any) else []}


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
    """Drop the history, if the member is full or that is forced. The call waits until this member has done so."""
    is_full = member.is_full
    if not (is_full or member.options.force) or (member.options.check_mode and not member.leads):
        return None
    revision = member.call("maintenance/status")["header"]["revision"]
    if member.options.check_mode:
        why = "it is full, so " if is_full else ""
        return f"{why}it would be compacted to revision {revision}, and every member defragmented"
    if is_full:
        # A full etcd takes no lock.
        marker.place(member.options.host.state, PLAYBOOK)
    try:
        member.call("kv/compaction", revision=revision, physical=True)
    except Day2Error as error:
        if "has been compacted" not in str(error):
            raise
        return None
    return f"compacted to revision {revision}"


def _follower(member: _Member) -> str | None:
    return None if member.leads else _defragment(member)


def _any(member: _Member) -> str | None:
    """Under --check the followers still look due."""
    return _defragment(member) if member.leads or not member.options.check_mode else None


def _defragment(member: _Member) -> str | None:
    options, component, access = member.options, member.component, member.access

    def is_due() -> bool:
        if options.force and component.name not in options.done:
            return True
        size, is_full = member.size, member.is_full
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
        began = clock.now()
        member.call("maintenance/defragment")
        seconds = clock.now() - began
        if not member.is_full:
            prove([Proof(access, component.name, may_be_stale=True)], options.seconds("timeout"))
        odd, uncompared = member.etcd.compare()
    if odd:
        raise Day2Error(
            f"it is defragmented, but the data of {', '.join(odd)} differs. Run day2.kubeadm.replace_member"
        )
    done = f"defragmented from {before.file >> 20} to {member.size.file >> 20} MiB in {seconds:.1f}s"
    return ", but ".join(filter(None, [done, unproved(uncompared)]))


def _disarm(member: _Member) -> str | None:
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
    member.call("kv/put", key=_PROBE)
    member.call("kv/deleterange", key=_PROBE)
    return "the alarm NOSPACE is cleared, and a write has worked"
