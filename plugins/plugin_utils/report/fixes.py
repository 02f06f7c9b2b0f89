"""What to run for each problem. Commands hold no text from the hosts, so they are safe to paste."""

from __future__ import annotations

from typing import Iterable, Mapping, NamedTuple

from ...module_utils.config.components import APISERVER, ETCDS, KUBELET
from .statuses import UNKNOWN, CertificateStatus, Entry, Hosts

_PLAY = "ansible-playbook -i INVENTORY day2.kubeadm."
_CAS = {"ca": "kubernetes", "etcd-ca": "etcd", "front-proxy-ca": "front-proxy"}
_NEXT_STAGE = {"trust": "issue", "issue": "retire"}
_NEEDED_BY_THE_API = {*ETCDS, APISERVER, KUBELET}


class Fix(NamedTuple):
    advice: str
    command: str = ""


RECHECK = Fix("Make the host readable, then check again.", _PLAY + "check")
CLOCK = Fix("Correct the clock of the host, or of the one that signed, then check again.", _PLAY + "check")
RENEW = Fix("Renew what is due, and restart what needs it.", _PLAY + "renew")
RECONCILE = Fix("Bring the files that are missing, and renew what is due.", _PLAY + "reconcile")
RECOVER = Fix("Recover from the expired certificates.", _PLAY + "recover")
REPLACE = Fix("Restore the file, or delete it and renew.", _PLAY + "renew")
RESTORE_CA = Fix("Restore the CA's file from another host or a backup. A new CA would not be trusted.")
OPT_IN = Fix("Remake the kubelet's serving certificate.", _PLAY + "renew -e day2_renew_kubelet_serving=true")
WAIT = Fix("The kubelet rotates this itself. If it stays due, read the kubelet's log.")
OWNER = Fix("Ask whoever issued it for a new one. This collection does not renew it.")


def plan(hosts: Hosts, found: Iterable[CertificateStatus]) -> dict[Fix, dict[str, list[str]]]:
    """Map each fix to the problems that it solves, and each problem to its hosts. The order follows `found`."""
    rotating = _rotation_steps(hosts)
    fixes = [(_fix(each, rotating), _problem(each), each.host) for each in found if each.status != "ok"]
    for host, results in sorted(hosts.items()):
        fixes += [(RENEW, f"{name} needs a restart", host) for name in results.get("pending_restarts", [])]
        fixes += [(rotating[ca], "rotation under way", host) for ca in results.get("rotations", {}) if ca in rotating]
        fixes += [(RECONCILE, f"{path} is missing", host) for path in results.get("missing_files", [])]
    steps: dict[Fix, dict[str, list[str]]] = {}
    for fix, problem, host in dict.fromkeys(fixes):
        # A renewal would refuse to restart a pod that lacks a file.
        if fix == RENEW and hosts[host].get("missing_files"):
            fix = RECONCILE
        steps.setdefault(fix, {}).setdefault(problem, []).append(host)
    return steps


def _problem(certificate: CertificateStatus) -> str:
    return f"{certificate.text('name') or 'state'} is {certificate.status.replace('_', ' ')}"


def _fix(certificate: CertificateStatus, rotating: Mapping[str, Fix]) -> Fix:
    if certificate.status == UNKNOWN:
        return RECHECK
    if certificate.status == "not_yet_valid":
        return CLOCK
    ca = certificate.limiting_ca
    # A new certificate gains no time while its CA is what runs out.
    if ca and ca["status"] == certificate.status and certificate.status in ("due", "expired"):
        return _certificate_fix(ca, rotating)
    return _certificate_fix(certificate.entry, rotating)


def _certificate_fix(entry: Entry, rotating: Mapping[str, Fix]) -> Fix:
    status, by = entry["status"], entry.get("renewed_by")
    if by == "rotate_ca":
        if status in ("missing", "invalid"):
            return RESTORE_CA
        ca = _CAS.get(entry.get("name", ""))
        return rotating.get(ca, _rotate(f"Extend the {ca} CA.", ca, "extend")) if ca else OWNER
    if by not in ("renew", "kubelet", "opt_in"):
        return OWNER
    if status == "invalid":
        return REPLACE
    if by == "opt_in":
        return OPT_IN
    if status == "expired" and (by == "kubelet" or _NEEDED_BY_THE_API.intersection(entry.get("used_by", []))):
        return RECOVER
    return WAIT if by == "kubelet" and status == "due" else RENEW


def _rotation_steps(hosts: Hosts) -> dict[str, Fix]:
    """Return the next stage of each CA rotation, going by the host that is furthest behind."""
    reached = {pair for results in hosts.values() for pair in results.get("rotations", {}).items()}
    steps: dict[str, Fix] = {}
    for ca in _CAS.values():
        for stage, following in _NEXT_STAGE.items():
            if (ca, stage) in reached:
                steps.setdefault(ca, _rotate(f"Go on with the rotation of the {ca} CA.", ca, following))
    return steps


def _rotate(advice: str, ca: str, stage: str) -> Fix:
    return Fix(advice, f"{_PLAY}rotate_ca -e day2_ca={ca} -e day2_ca_stage={stage}")
