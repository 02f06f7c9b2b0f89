"""Report how far a host has got in a CA's rotation."""

from __future__ import annotations

import logging

from ...cluster.access import Access
from ...config.components import ETCDS
from ...config.durations import utc_now
from ...errors import Day2Error
from ...node import keyring
from ...node.authorities import ROTATION, rotation_key_path, trusted_in
from ...node.certificate_location import CA
from ...node.certificate_status import KUBELET, CertificateStatus, Inspector
from ...node.host import Host
from ...node.journal import Journal
from ...node.staleness import pending_restarts
from ...node.unreadable import unreadable_files
from ...pki.certificates import bundle
from ...pki.keys import load_key, pin
from ...pki.requests import make_proof
from ...pki.status import DUE, INVALID, MISSING, OK
from ...pki.trust import lineage
from ...records import Json
from . import publish
from .options import Options

log = logging.getLogger(__name__)

# How the last rotation of each CA ended.
ENDED = "rotated.json"


def observe(host: Host, options: Options) -> Json:
    family = options.family
    statuses = family_statuses(host.as_it_will_be(), family)
    ca = main_ca(statuses)
    if not ca:
        return {"changed": False, "uses_ca": False, "node_name": host.node_name}
    new_key = host.read(rotation_key_path(host, family, "new"))
    access = Access(host)
    public_key = keyring.public_key(host.state) if ca.key and options.receive and not options.check_mode else ""
    members = _etcd_members(access) if family == "etcd-ca" and host.live else {}
    return {
        "changed": False,
        "uses_ca": True,
        "node_name": host.node_name,
        "ca": bundle(lineage(ca.chain[0], trusted_in(host, ca.location.path))).decode(),
        "trusts": [
            each.pin for file in statuses if file.location.kind == CA for each in trusted_in(host, file.location.path)
        ],
        "holds_key": bool(ca.key),
        "new_key": pin(load_key(new_key).public_key()) if new_key else "",
        "public_key": public_key,
        "proof": make_proof(ca.key, public_key, options.challenge) if public_key else "",
        "rotation": host.note(ROTATION).get(family),
        "ended": host.note(ENDED).get(family),
        "unfinished": _unfinished(host, statuses),
        "etcd_members": 0,
        **members,
        "is_etcd_member": ETCDS[0] in host.components,
        **(publish.seen_in_cluster(access, host.note(ROTATION).get(family)) if family == "ca" and host.live else {}),
    }


def family_statuses(host: Host, family: str) -> list[CertificateStatus]:
    """Return the status of one CA's files, and of the certificates under that CA."""
    return [each for each in Inspector(host, utc_now()).all() if family in each.families]


def main_ca(statuses: list[CertificateStatus]) -> CertificateStatus | None:
    """Return the first CA file that has its key beside it, or else the first. Raise if that file is broken."""
    ca = min((each for each in statuses if each.location.kind == CA), key=lambda each: not each.key, default=None)
    if ca and ca.verdict.status in (INVALID, MISSING):
        raise Day2Error(f"{ca.verdict.reason}. Nothing was changed. Restore it, then run again.")
    return ca


def present_ca(statuses: list[CertificateStatus]) -> CertificateStatus:
    ca = main_ca(statuses)
    if not ca:
        raise Day2Error("This host no longer uses that CA. Nothing was changed. Run the stage again.")
    return ca


def _unfinished(host: Host, statuses: list[CertificateStatus]) -> list[str]:
    """List what must be repaired or restarted on this host before the next stage."""
    faults = [
        each
        for each in statuses
        if each.trusted and (each.verdict.faulty or each.verdict.status not in (OK, DUE))
        if each.location.families or each.verdict.status == DUE
    ]
    return [
        *(f"{each.location.name}: {each.verdict.reason}{_advice(each)}" for each in faults),
        *unreadable_files(host),
        *(f"{name} needs a restart" for name in pending_restarts(host)),
        *(["a turn was cut short"] if Journal.unfinished(host.state) else []),
    ]


def _advice(status: CertificateStatus) -> str:
    by_request = status.renewed_by == KUBELET and not status.config
    return ", so run day2.kubeadm.kubelet with day2_kubelet_serving: cluster" if by_request else ""


def _etcd_members(access: Access) -> Json:
    etcd = access.etcd() if ETCDS[0] in access.host.components else None
    try:
        return {"etcd_members": len(etcd.members())} if etcd else {}
    except Day2Error as error:
        log.debug("etcd's members cannot be listed: %s", error)
        return {"warnings": [f"It is unknown whether the inventory has all of etcd's members: {error}"]}
