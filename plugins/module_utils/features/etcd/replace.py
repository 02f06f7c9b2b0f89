"""Rebuild this host's etcd members from their peers: remove each, add it as a learner, and promote it."""

from __future__ import annotations

import contextlib
import logging
from dataclasses import dataclass, field
from typing import Mapping, Sequence

from ... import clock, progress
from ...checks import health
from ...checks.proof import Proof, prove
from ...checks.verify import require_fit
from ...clients.etcd import Member
from ...clients.http import Unreachable
from ...cluster import membership, stopping
from ...cluster.halt import halt, hold, resume
from ...cluster.membership import own_member
from ...cluster.restores import restored_by
from ...config.args import env_name, items, last, parse_argv
from ...config.components import APISERVER, ETCD, ETCDS, LEASE_HOLDERS
from ...config.envfile import EnvFile
from ...config.manifest import Manifest
from ...config.urls import endpoint
from ...engine.gate import Gate
from ...engine.locking import exclusively
from ...engine.restart import Restarter, RestartOptions
from ...engine.rollout_options import RolloutOptions
from ...errors import Day2Error, describe, log_and_ignore
from ...node import files, history, marker, staleness
from ...node.component import Component
from ...node.data_folder import DataFolder, require_room
from ...node.files import Write
from ...node.units import EtcdUnit
from ...records import Json

log = logging.getLogger(__name__)

STEP = "replace_member"
PLAYBOOK, CORRUPT = "replace_member", "CORRUPT"
# The first etcd 3.5 that records a learner's promotion in full.
_PROMOTION_FIXED_IN = (3, 5, 24)
_ASKED_FOR = "that was asked for"


@dataclass(frozen=True)
class Options(RolloutOptions):
    # observe or replace.
    step: str = ""
    # By etcd cluster: the other members' client URLs.
    peers: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # The etcd clusters in which those members serve what a restore has put there.
    restored: Sequence[str] = ()
    # Rebuild the members even if nothing is wrong with them.
    force: bool = False


def quorum_refusal_reason(others: Sequence[Member], is_left_out: bool = False) -> str | None:
    """Say why the other members cannot replace this one now, or return None.

    etcd needs a quorum to remove a member, and takes no new one while a voter is down. This host counts as a voter
    even where it is not listed, since a lone member that does not know it may have lost the data. Only a host that a
    restore has left out does not count.
    """
    voters = [each for each in others if not each.learner]
    down = [each for each in voters if each.error]
    healthy, quorum = len(voters) - len(down), (len(voters) + (not is_left_out)) // 2 + 1
    evidence = "".join(f"{each.label} is unhealthy ({each.error}), and " for each in down)
    if healthy < quorum:
        return (
            f"{evidence}the others are {healthy} healthy voters where quorum needs {quorum}. Repair them, or run"
            " day2.kubeadm.restore"
        )
    if down:
        return f"{evidence}etcd takes no new member meanwhile. Repair it, or remove it with day2.kubeadm.remove"
    learners = ", ".join(each.label for each in others if each.learner)
    return f"{learners} is a learner, and etcd takes one at a time. Finish with that one first" if learners else None


def run(options: Options) -> Json:
    return _observe(options) if options.step == "observe" else _replace(options)


def _observe(options: Options) -> Json:
    """Report each etcd member that answers on this host: its client URL, and the cluster that it serves."""
    found = {}
    for name, member in options.host.components.items():
        if name not in ETCDS or not member.process():
            continue
        etcd = options.access.etcd(name)
        own = Member("", "", [], items(member.flags, "advertise-client-urls"))
        if not (etcd and own.client_urls):
            continue
        with log_and_ignore(log, f"{name} does not answer", Unreachable):
            status = etcd.call(health.client_endpoint(member), "maintenance/status", {})
            found[name] = {
                "url": str(etcd.client_urls(own)[0]),
                "cluster_id": str(status.get("header", {}).get("cluster_id")),
                "is_restored": bool(restored_by(options.host.state, name, status)),
            }
    return {"changed": False, "members": found}


def _replace(options: Options) -> Json:
    host, outcomes, is_touched = options.host, [], False
    try:
        marker.require_none(host.state, but=PLAYBOOK)
        members = [_Member(options, host.components[name]) for name in ETCDS if name in host.components]
        if not members:
            raise Day2Error("it has no manifest or unit of etcd. Put that back, or name another host in day2_member")
        with contextlib.ExitStack() as held:
            if not options.check_mode:
                held.enter_context(exclusively(options, options.access, members[0].etcd))
            due = {member: reason for member in members if (reason := member.decide())}
            if options.check_mode or not (due or marker.is_there(host.state, PLAYBOOK)):
                outcomes = [f"{member.name} would be rebuilt, since {reason}" for member, reason in due.items()]
                return {"changed": bool(due), "msg": "; ".join(outcomes) or "its data is the same as its peers'"}
            is_touched = True
            marker.place(host.state, PLAYBOOK)
            history.note_irreversible(host.state, options.run, PLAYBOOK)
            for member in members:
                if member in due:
                    outcomes.append(f"{member.name} is rebuilt, since {due[member]}{member.rebuild()}")
                member.finish()
            marker.lift(host.state)
    except (Day2Error, OSError) as error:
        left = "Its old data is kept, and the next run goes on" if is_touched else "Nothing was changed"
        text = f"Not done with the member on {host.name}: {describe(error).rstrip('. ')}. {left}."
        raise Day2Error(text, changed=is_touched) from None
    warnings = list(dict.fromkeys(each for member in due for each in (*member.restarter.warnings, *member.warnings())))
    return {"changed": True, "msg": "; ".join(outcomes) or "an earlier run is finished", "warnings": warnings}


class _Member:
    """One etcd member on this host.

    Its state is read from its peers, since a member that has lost its data may have founded a cluster of its own.
    """

    def __init__(self, options: Options, component: Component) -> None:
        self.options, self.component, self.name = options, component, component.name
        self.host, self.access, self.timeout = options.host, options.access, options.seconds("timeout")
        self.peer_urls, self.folder = items(component.flags, "initial-advertise-peer-urls"), DataFolder(component)
        own, client_urls = self.access.etcd(self.name), [endpoint(url) for url in options.peers.get(self.name, [])]
        if not own:
            raise Day2Error(f"it has no valid certificate for {self.name}. Run day2.kubeadm.renew")
        if not client_urls:
            raise Day2Error(f"no other member of {self.name} answers. Repair them, or run day2.kubeadm.restore")
        self.etcd = own.at(client_urls)
        self.etcd.excused.append(CORRUPT)
        self.gate = Gate(self.access, None, options.allow_downtime)
        self.restarter = Restarter(self.gate, RestartOptions.of(options))
        # The control plane restarts too, since an API server may have cached what it read from bad data.
        is_stacked = self.name == ETCD and self.gate.api_needs_local_etcd()
        self.dependents = [name for name in (APISERVER, *LEASE_HOLDERS) if is_stacked and name in self.host.components]

    def decide(self) -> str | None:
        """Say why the member must be rebuilt, or return None. Raise if rebuilding it is unsafe."""
        members = self.etcd.survey_of_one_cluster()
        me = own_member(members, self.component)
        others = [each for each in members if each is not me]
        is_left_out = self.name in self.options.restored and (not me or me.learner)
        refusal = quorum_refusal_reason(others, is_left_out)
        if refusal:
            raise Day2Error(refusal)
        self.etcd.keep_to(others)
        progress.waiting_for(f"the members of {self.name} to hash their data")
        differing, uncompared = self.etcd.compare()
        reason = self._fault(me, differing) or (_ASKED_FOR if self.options.force else None)
        log.debug("%s: %s; differing: %s; not compared: %s", self.name, reason or "no fault", differing, uncompared)
        if not reason and me and me.label in uncompared:
            raise Day2Error("its data cannot be compared with its peers'. Run again, or set day2_force_replace")
        if reason and set(differing) - {me.label if me else ""}:
            raise Day2Error(
                f"the data of {', '.join(differing)} differs, and might be copied. Start with the one that is wrong"
            )
        if reason:
            away = self.gate.absence_refusal_reason(self.name) if reason == _ASKED_FOR else None
            if away:
                raise Day2Error(away)
            self.folder.require_plain()
            self._config_to_join(others)
            require_room(self.folder.path, int(self.etcd.call_any("maintenance/status", {})["dbSize"]))
            require_fit(self.access, self.host, [self.name], live_peers=False)
            if self.dependents:
                self.gate.require(APISERVER, "stopping")
        return reason

    def rebuild(self) -> str:
        """Replace the member, and return a sentence that says where its old data is, if it had any."""
        run, label = self.options.run, last(self.component.flags, "name", "default")
        hold(self.host, self.dependents)
        with self.restarter.without_api() if self.dependents else contextlib.nullcontext():
            halt(self.host, self.dependents, self.timeout)
            self.gate.hand_over_leadership(self.component)
            halt(self.host, [self.name], self.timeout)
            membership.retry(f"remove {label}", self._remove, self.timeout)
            self.folder.set_aside(run)
            membership.retry(f"add {label}", self._add, self.timeout)
            files.place(
                self._config_to_join([each for each in self.etcd.members() if each.peer_urls != self.peer_urls])
            )
            self.host.observe()
            resume(self.host, [self.name, *self.dependents])
            membership.retry(f"promote {label}", self._promote, self.timeout)
        return f". Its old data is in {self.folder.kept(run)}" if files.exists(self.folder.kept(run)) else ""

    def finish(self) -> None:
        """Start what is stopped, and check that the member is healthy and has the same data as its peers."""
        names = [self.name, *self.dependents]
        resume(self.host, names)
        me = self._own_entry()
        if not me or not clock.until(lambda: self._is_healthy(me), self.timeout, 0.5):
            raise Day2Error(f"{self.name} is no healthy member after {self.timeout:.0f}s. Read its log")
        progress.waiting_for(f"the members of {self.name} to hash their data")
        differing, uncompared = self.etcd.compare()
        if differing or me.label in uncompared:
            raise Day2Error(
                f"the data of {', '.join(differing or uncompared)} is not proved to be the same as the others'"
            )
        self.etcd.disarm(CORRUPT)
        prove([Proof(self.access, name, may_be_stale=True) for name in names], self.timeout, may_give_up=False)
        staleness.record(self.host, [self.host.components[name] for name in names])

    def warnings(self) -> list[str]:
        process = self.component.process()
        version = stopping.version_of(process) if process else None
        if not version or not (3, 5) <= version < _PROMOTION_FIXED_IN:
            return []
        return ["This etcd does not record a learner's promotion in full. Upgrade to 3.5.26 or later before 3.6."]

    def _is_healthy(self, me: Member) -> bool:
        error = self.etcd.health_error(me)
        if error:
            progress.waiting_for(f"{self.name} to be a healthy member: {error}")
        return not error

    def _fault(self, me: Member | None, differing: Sequence[str]) -> str | None:
        if not me or me.learner:
            return "it is not a voting member"
        if me.error and not (getattr(me.error, "certain", False) or getattr(me.error, "silent", False)):
            raise Day2Error(f"{self.name} cannot be asked whether it works ({me.error}). Run day2.kubeadm.check")
        if me.error:
            return f"it is unhealthy ({me.error})"
        if not files.exists(self.folder.live):
            return "its data is gone"
        return "its data differs from its peers'" if me.label in differing else None

    def _config_to_join(self, others: Sequence[Member]) -> Write:
        """Return the manifest or env file with which the member joins `others`.

        A member that has data ignores both flags, so they can stay afterwards.
        """
        component, own = self.component, (last(self.component.flags, "name", "default"), self.peer_urls)
        pairs = (*((each.name, each.peer_urls) for each in others), own)
        cluster = ",".join(f"{name}={url}" for name, urls in pairs for url in urls)
        flags, data = (
            {"initial-cluster": cluster, "initial-cluster-state": "existing"},
            self.host.read(component.source),
        )
        given = parse_argv(component.argv) if isinstance(component, EtcdUnit) else {}
        if "config-file" in component.flags or set(flags) & set(given) or not data:
            raise Day2Error(f"{self.name} does not take --initial-cluster from a manifest or an env file")
        if component.is_pod:
            manifest = Manifest(data)
            manifest.set_flags({name: [value] for name, value in flags.items()})
            return files.write_to(component.source, manifest.render())
        env = EnvFile(data)
        for name, value in flags.items():
            env.set(env_name(name), value)
        return files.write_to(component.source, env.render())

    def _own_entry(self) -> Member | None:
        return own_member(self.etcd.members(), self.component)

    def _remove(self) -> None:
        me = self._own_entry()
        if me:
            membership.change(self.etcd, "remove", ID=me.id)

    def _add(self) -> None:
        if not self._own_entry():
            membership.change(self.etcd, "add", peerURLs=self.peer_urls, isLearner=True)

    def _promote(self) -> None:
        me = self._own_entry()
        if not me or me.learner:
            membership.change(self.etcd, "promote", ID=me.id if me else 0)
