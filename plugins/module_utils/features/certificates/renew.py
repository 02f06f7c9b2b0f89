"""Renew what is due on one host: stage it, or install it at once."""

from __future__ import annotations

import difflib
import glob
import logging
import os
import time
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Collection, Mapping, Sequence

from ...checks.verify import require_trust
from ...config.components import ALL, KUBELET
from ...config.durations import duration, utc_now
from ...engine import staging
from ...engine.change import Change, writes_of
from ...engine.host_options import HostOptions
from ...errors import Day2Error
from ...node import staleness
from ...node.certificate_location import CA, KUBESPRAY_NAME, CertificateLocation
from ...node.certificate_status import CertificateStatus, Inspector
from ...node.files import Write
from ...node.host import Host
from ...node.inventory import KUBEADM_NAMES, locations
from ...node.journal import Journal, install, pending
from ...node.staleness import pending_restarts
from ...node.unreadable import unreadable_files
from ...node.users import unmanaged_users, unreadable_user_configs
from ...pki.certificates import Certificate
from ...pki.status import EXPIRED, INVALID, MISSING
from ...records import Json
from . import etcd_files
from .check import wanted_sans
from .feature import Certificates
from .reissue import Outcome, Policy, Reissue

log = logging.getLogger(__name__)

_SHOWN = ("subject", "issuer", "sans", "usages", "not_after")


@dataclass(frozen=True)
class Options(HostOptions):
    renew_before: str = "30d"
    validity: str = ""
    sans: Any = None
    names: Sequence[str] = ()
    cas: Sequence[str] | None = None
    force: bool = False
    rotate_keys: bool = False
    kubelet_serving: bool = False
    stage: bool = False
    signed: Mapping[str, str] = field(default_factory=dict)


def run(options: Options) -> Json:
    host, now = options.host, utc_now()
    stage = options.stage_name
    batch = staging.load(host.state, stage) if options.stage else {}
    due, backup = _Renewals(host, options, batch, now), ""

    def decide_under_lock() -> list[Write]:
        nonlocal due
        host.observe()
        due = _Renewals(host, options, {}, now)
        due.save_request_keys()
        staleness.record(host, host.components.values())
        return writes_of(due.batch.values())

    if due and not options.check_mode and options.stage:
        due.save_request_keys()
        staging.save(host.state, stage, due.batch.values())
    elif (due or pending(Journal.unfinished(host.state))) and not options.check_mode and not options.stage:
        backup = install(host.state, options.run_id, decide_under_lock)
    decided, batch = due.decided, due.batch

    requests = [outcome.request for _, outcome in decided.values() if outcome.request]
    return {
        "changed": bool(due),
        "renewed": due.renewed,
        "csrs": requests,
        "reasons": {name: outcome.reason for name, (_, outcome) in decided.items()},
        "staged": list(batch) if options.stage else [],
        "paths": [
            write.path for write in writes_of(batch.values()) if not write.path.startswith(host.state.folder + "/")
        ],
        "backup": backup,
        "pending_restarts": list(pending_restarts(host)),
        "interrupted": bool(Journal.unfinished(host.state)) or any(map(staleness.is_frozen, host.components.values())),
        "node_name": host.node_name,
        "components": {
            name: {"is_pod": each.is_pod, "is_amiss": each.is_amiss} for name, each in host.components.items()
        },
        "etcd_files": etcd_files.describe(due.inspector.host),
        "clock": time.time(),
        "warnings": [
            *(outcome.warning for _, outcome in decided.values() if outcome.warning),
            *([f"On {host.name}, {host.kubelet.problem}."] if host.kubelet and host.kubelet.problem else []),
            *_others_to_restart(host, decided),
            *(f"{each}." for each in unreadable_files(host)),
            *(unreadable_user_configs(host) if "admin.conf" in due.renewed else ()),
            *_kubespray_timer(host),
            *_unused_answers(host, options.signed),
        ],
        "diff": [
            _diff(status, outcome, now) for status, outcome in decided.values() if outcome.writes or outcome.request
        ],
    }


class _Renewals:
    """The renewals that are due on a host, merged with the changes that are staged already. False if none is due."""

    def __init__(self, host: Host, options: Options, staged: Mapping[str, Change], now: datetime) -> None:
        policy, view = policy_of(options), host.as_it_will_be(writes_of(staged.values()))
        sans = wanted_sans(options.sans, options.names)
        self._state, self.inspector = host.state, Inspector(view, now, policy.renew_before, sans)
        self.decided = _decide(self.inspector, _selected(view, options), policy, options.cas)
        due = {name: outcome for name, (_, outcome) in self.decided.items() if outcome.writes}
        if due:
            require_trust(view, Inspector(view, now).all(), self.inspector.all())
        self.renewed, self.batch = list(due), dict(staged)
        for name, outcome in due.items():
            change = Change(name, Certificates.name, outcome.reason, outcome.writes)
            self.batch[name] = replace(change, writes=writes_of([staged.get(name, change), change]))
        self._keys = [outcome.waiting_key for _, outcome in self.decided.values() if outcome.waiting_key]

    def __bool__(self) -> bool:
        return bool(self.renewed or self._keys)

    def save_request_keys(self) -> None:
        for key in self._keys:
            self._state.put(key)


def policy_of(options: Options) -> Policy:
    policy = Policy(
        duration(options.renew_before, "renew_before"),
        duration(options.validity, "validity") if options.validity else None,
        options.force,
        options.rotate_keys,
        options.kubelet_serving,
        options.signed,
        options.challenge,
    )
    if policy.validity is not None and policy.validity <= policy.renew_before:
        raise Day2Error(
            f"validity ({options.validity}) must be longer than renew_before ({options.renew_before}), "
            "or every new certificate would be due at once. Nothing was changed."
        )
    return policy


def _selected(host: Host, options: Options) -> list[CertificateLocation]:
    """Return the certificates that the options select. Refuse a name that no kind of host could have."""
    found, names = locations(host), options.names
    known = [*KUBEADM_NAMES, *(location.name for location in found)]
    for name in names or []:
        if name not in known and not KUBESPRAY_NAME.fullmatch(name):
            close = difflib.get_close_matches(name, known, 1)
            hint = f"Did you mean {close[0]}?" if close else f"The names are {', '.join(dict.fromkeys(known))}."
            raise Day2Error(f"No certificate is named {name}. {hint} Nothing was changed.")
    families = options.cas
    return [
        location
        for location in found
        if location.kind != CA
        and (not names or {location.name, location.job} & set(names))
        and (families is None or not location.families or set(location.families) & set(families))
    ]


def _decide(
    inspector: Inspector, selected: Sequence[CertificateLocation], policy: Policy, families: Collection[str] | None
) -> dict[str, tuple[CertificateStatus, Outcome]]:
    """Decide on each selected certificate. Raise with all problems if there is any, so nothing is written."""
    problems = _broken_cas(inspector, selected)
    if problems:
        raise _refusal(problems)
    decided = {}
    for location in selected:
        status = inspector.one(location)
        if not status or not all(map(inspector.host.may_write, status.paths)):
            continue
        if families is not None and not set(families) & set(status.families):
            continue
        try:
            outcome = Reissue(inspector.host, status, policy, inspector.now).outcome()
        except Day2Error as error:
            log.debug("%s cannot be renewed: %s", location.name, error)
            problems.append(str(error))
            continue
        outcome.writes = [write for write in outcome.writes if inspector.host.may_write(write.path)]
        log.debug(
            "%s: %s (%d writes, signing request: %s)",
            location.name,
            outcome.reason,
            len(outcome.writes),
            bool(outcome.request),
        )
        decided[location.name] = status, outcome
        inspector.host = inspector.host.after(outcome.writes)
    if problems:
        raise _refusal(problems)
    return decided


def _refusal(problems: Sequence[str]) -> Day2Error:
    return Day2Error(f"{'. '.join(dict.fromkeys(problems))}. Nothing was changed.")


def _broken_cas(inspector: Inspector, selected: Sequence[CertificateLocation]) -> list[str]:
    needed = {os.path.realpath(location.ca_path) for location in selected if location.ca_path and location.families}
    problems = []
    for location in locations(inspector.host):
        status = inspector.one(location) if location.kind == CA and os.path.realpath(location.path) in needed else None
        if status and status.verdict.status in (INVALID, MISSING):
            problems.append(f"{status.verdict.reason}. Restore it from a backup or from another host of the cluster")
        elif status and status.verdict.status == EXPIRED:
            problems.append(
                f"The CA {location.path} {status.verdict.reason}. Run day2.kubeadm.rotate_ca with day2_ca_stage=extend"
            )
    return problems


def _others_to_restart(host: Host, decided: dict[str, tuple[CertificateStatus, Outcome]]) -> list[str]:
    """Warn of programs that use a renewed certificate, and that this collection does not restart."""
    warnings = []
    for status, outcome in decided.values():
        if not outcome.writes:
            continue
        location = status.location
        users = unmanaged_users(host, location.path) if host.live else []
        users = users or [name for name in location.used_by if name not in (*ALL, *host.consumers)]
        if not users and location.job == "apiserver-etcd-client" and list(host.components) == [KUBELET]:
            users = ["the CNI, or whatever else here talks to etcd"]
        if users:
            warnings.append(
                f"{location.path} is also used by {', '.join(users)}, which day2 does not restart. Restart it after"
                " this run, or name its static pod or unit in day2_restart_consumers."
            )
    return warnings


def _unused_answers(host: Host, signed: Collection[str]) -> list[str]:
    """Warn of signed certificates whose names match no certificate of this host."""
    known = [location.name for location in locations(host)] if signed else []
    return [
        f"The answer for {name} is not used: {host.name} has no certificate of that name. Name it like its request."
        for name in signed
        if name not in known
    ]


def _kubespray_timer(host: Host) -> list[str]:
    """Warn if Kubespray's own renewal timer is enabled."""
    if not host.live or not glob.glob("/etc/systemd/system/*.wants/k8s-certs-renew.timer"):
        return []
    return [
        "k8s-certs-renew.timer is enabled, and restarts the whole control plane at once when it renews. Set "
        "`auto_renew_certificates: false`, and replace it: run day2.kubeadm.timer with day2_timer_take_over=true."
    ]


def _diff(status: CertificateStatus, outcome: Outcome, now: datetime) -> dict[str, str]:
    def shown(certificate: Certificate | None) -> str:
        fields = certificate.fields(now) if certificate else {}
        return "".join(
            f"{key}: {', '.join(fields[key]) if isinstance(fields[key], list) else fields[key]}\n"
            for key in _SHOWN
            if key in fields
        )

    note = "to be signed on another host" if outcome.request else "renewed" if outcome.new else "mended"
    return {
        "before_header": status.location.path,
        "after_header": status.location.path,
        "before": shown(status.leaf),
        "after": shown(outcome.new or status.leaf) + f"# {note}: {outcome.reason}\n",
    }
