"""What to run for each problem. Commands hold no text from the hosts, so they are safe to paste."""

from __future__ import annotations

import json
import re
import shlex
from typing import Iterable, Iterator, Mapping, NamedTuple

from ...module_utils.config import findings as kinds
from ...module_utils.config.components import APISERVER, ETCDS, KUBELET
from .findings import findings, unfinished_encryption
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
RECONCILE = Fix("Bring the cluster in line with the inventory, and renew what is due.", _PLAY + "reconcile")
RECOVER = Fix("Recover from the expired certificates.", _PLAY + "recover")
REPLACE = Fix("Restore the file, or delete it and renew.", _PLAY + "renew")
RESTORE_CA = Fix("Restore the CA's file from another host or a backup. A new CA would not be trusted.")
OPT_IN = Fix("Remake the kubelet's serving certificate.", _PLAY + "renew -e day2_renew_kubelet_serving=true")
WAIT = Fix("The kubelet rotates this itself. If it stays due, read the kubelet's log.")
OWNER = Fix("Ask whoever issued it for a new one. This collection does not renew it.")
BY_HAND = Fix("Take the step with which the finding ends, then check again.")
_FOR_FINDINGS = {
    kinds.RECONCILE: RECONCILE,
    kinds.CONFIGURE_KUBELET: Fix("Give the kubelets the inventory's configuration.", _PLAY + "kubelet"),
    kinds.INSTALL_TIMER: Fix("Install the timer again, with all of its variables in the inventory.", _PLAY + "timer"),
    kinds.BACK_UP: Fix("Make an archive. That needs day2_backup_dir and day2_backup_recipients.", _PLAY + "backup"),
    kinds.DEFRAG: Fix("Give etcd's free space back.", _PLAY + "defrag"),
    kinds.MAINTAIN: Fix("Finish the maintenance. Give the variables of the run that began it.", _PLAY + "maintain"),
    kinds.JOIN: Fix("Add the blank hosts to the cluster.", _PLAY + "join"),
    kinds.ENCRYPT: Fix("Have encryption at rest on, with one key.", _PLAY + "encryption -e day2_encryption=enabled"),
    kinds.DECRYPT: Fix("Have encryption at rest off.", _PLAY + "encryption -e day2_encryption=disabled"),
}


def plan(hosts: Hosts, found: Iterable[CertificateStatus]) -> dict[Fix, dict[str, list[str]]]:
    """Map each fix to the problems that it solves, and each problem to its hosts.

    Findings come first, and then the order follows `found`.
    """
    rotating = _rotation_steps(hosts)
    # A half-done run of the playbook encryption restarts the API servers itself when it goes on.
    restarts = {APISERVER: _FOR_FINDINGS.get(unfinished_encryption(hosts), RENEW)}
    fixes = list(_of_findings(hosts))
    fixes += [(_fix(each, rotating), _problem(each), each.host) for each in found if each.status != "ok"]
    for host, results in sorted(hosts.items()):
        pending = results.get("pending_restarts", [])
        fixes += [(restarts.get(name, RENEW), f"{name} needs a restart", host) for name in pending]
        fixes += [(rotating[ca], "rotation under way", host) for ca in results.get("rotations", {}) if ca in rotating]
        fixes += [(RECONCILE, f"{path} is missing", host) for path in results.get("missing_files", [])]
    steps: dict[Fix, dict[str, list[str]]] = {}
    for fix, problem, host in dict.fromkeys(fixes):
        # A renewal would refuse to restart a pod that lacks a file.
        if fix == RENEW and hosts[host].get("missing_files"):
            fix = RECONCILE
        steps.setdefault(fix, {}).setdefault(problem, []).append(host)
    return steps


def _of_findings(hosts: Hosts) -> Iterator[tuple[Fix, str, str]]:
    """Yield the fix, the problem and the host of each finding. A half-done run is to be finished before all else."""
    unfinished = unfinished_encryption(hosts)
    for each in sorted(findings(hosts), key=lambda each: each.get("fix") != unfinished):
        name, problem = each.get("fix", ""), each["message"].partition(". ")[0].rstrip(".")
        for host in each["hosts"]:
            yield (
                (_replace_member(host) if name == kinds.REPLACE_MEMBER else _FOR_FINDINGS.get(name, BY_HAND)),
                problem,
                host,
            )


def _replace_member(host: str) -> Fix:
    """The host's name is the inventory's. Ansible would split one with a blank, unless it comes as JSON."""
    variable = f"day2_member={host}" if re.fullmatch(r"[\w.-]+", host) else json.dumps({"day2_member": host})
    return Fix("Rebuild the etcd member from its peers.", f"{_PLAY}replace_member -e {shlex.quote(variable)}")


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
