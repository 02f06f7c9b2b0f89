"""The next move of a CA's rotation, from where all hosts stand. A pure decision."""

from __future__ import annotations

from typing import Any, Collection, Mapping

from ...module_utils.config.secrets import texts
from ...module_utils.errors import Day2Error
from ...module_utils.pki.certificates import load_certificates
from ...module_utils.pki.rotation import ABORT, ISSUE, NONE, RETIRE, TRUST
from .machine import Move, Reports, Rotation

EXTEND = "extend"


def next_move(stage: str, everyone: Reports, trusted: Collection[str]) -> Move:
    """Return the stage's move. Its target lacks the new CA if its maker has yet to provide that.

    Only the `trusted` hosts say which CAs there are, and only they get a key. Any other can merely hold a stage up.
    """
    everyone = {host: report if host in trusted else _own_progress(report) for host, report in everyone.items()}
    reports = {host: report for host, report in everyone.items() if report["uses_ca"]}
    deciders = {host: report for host, report in reports.items() if host in trusted}
    if not deciders:
        raise Day2Error("No etcd or control-plane host uses this CA")
    rotation = Rotation("CA", reports, deciders)
    if rotation.note:
        # A node that joined meanwhile has no note, but got its CAs from its peers.
        pin = load_certificates(rotation.note["new"])[0].pin
        peers = next(filter(rotation.has_begun, (ABORT, RETIRE, TRUST, ISSUE)))
        rotation.at.update(
            {host: peers for host, at in rotation.at.items() if at == NONE and pin in reports[host]["trusts"]}
        )
    if stage == EXTEND:
        rotation.require((NONE,), "Finish or abort that rotation first")
        return _extension(reports, deciders)
    if stage == TRUST:
        rotation.require((NONE, TRUST), "Go on from there, or abort")
        _require_whole_cluster(everyone, reports)
        return _start(reports, deciders, rotation.note)
    return rotation.move(stage, lambda resuming: _require_ready(everyone, reports, resuming))


def _own_progress(report: Mapping[str, Any]) -> dict[str, Any]:
    """Of all that an untrusted host says, keep only how far it has got itself."""
    rotation = report.get("rotation")
    is_note = isinstance(rotation, Mapping) and rotation.get("signer") in ("old", "new")
    return {
        "uses_ca": bool(report["uses_ca"]),
        "node_name": str(report.get("node_name")),
        "rotation": {"signer": rotation["signer"], "only": bool(rotation.get("only"))}
        if is_note and rotation
        else None,
        "trusts": texts(report.get("trusts")),
        "holds_key": bool(report.get("holds_key")),
        "unfinished": texts(report.get("unfinished")),
        "etcd_members": 0,
        "is_etcd_member": False,
    }


def _require_ready(everyone: Reports, reports: Reports, resuming: bool) -> None:
    _require_whole_cluster(everyone, reports)
    unasked = [report["unasked"] for report in reports.values() if "unasked" in report]
    if unasked and not resuming and not any("nodes" in report for report in reports.values()):
        raise Day2Error(f"No API server can say what depends on the CA ({unasked[0]}). Repair one")
    lacking = sorted({name for report in reports.values() for name in report.get("unpublished", [])})
    if lacking and not resuming:
        raise Day2Error(
            f"The new CA has not reached {', '.join(lacking[:5])}. Wait a minute, or run the stage trust again"
        )


def _start(reports: Reports, deciders: Reports, note: Mapping[str, Any] | None) -> Move:
    strays = [host for host, report in reports.items() if report["holds_key"] and host not in deciders]
    if strays:
        raise Day2Error(
            f"{', '.join(strays)} has a key beside this CA, but the inventory does not trust it with one. Delete that"
            " key, or put the host in the group that it belongs to"
        )
    holders = [host for host, report in deciders.items() if report["holds_key"]]
    wanted = load_certificates(note["new"])[0].pin if note else None
    having = [host for host in holders if reports[host]["new_key"] and wanted in (None, reports[host]["new_key"])]
    if wanted and holders and not having:
        raise Day2Error("No host has the new CA's key any more. Abort the rotation, and start again")
    maker = (having or holders or list(deciders))[0]
    old = note["old"] if note else reports[maker]["ca"]
    _require_same_ca(reports, old, maker)
    receivers = {
        host: {key: reports[host][key] for key in ("public_key", "proof")}
        for host in holders
        if host != maker and reports[host]["new_key"] != wanted
    }
    target = {"old": old, "signer": "old", "only": False}
    return Move(list(reports), target, maker=maker, receivers=receivers, under_way=bool(note))


def _require_same_ca(reports: Reports, ca: str, maker: str) -> None:
    pin = load_certificates(ca)[0].pin
    strangers = [host for host, report in reports.items() if pin not in report["trusts"]]
    if strangers:
        raise Day2Error(f"{', '.join(strangers)} and {maker} have different CAs. Restore the right one")


def _extension(reports: Reports, deciders: Reports) -> Move:
    """Return the move of extend. The host whose CA lasts longest has it from an interrupted run, if there was one."""
    cas = {host: load_certificates(report["ca"])[0] for host, report in deciders.items()}
    maker = max(deciders, key=lambda host: (reports[host]["holds_key"], cas[host].not_after))
    _require_same_ca(reports, reports[maker]["ca"], maker)
    return Move(list(reports), {"old": reports[maker]["ca"], "signer": "new", "only": True}, maker=maker)


def _require_whole_cluster(everyone: Reports, reports: Reports) -> None:
    """Refuse if the cluster has a node or a member that we do not reach, since it would be cut off."""
    nodes = {name for report in reports.values() for name in report.get("nodes", [])}
    strangers = sorted(nodes - {report["node_name"] for report in everyone.values()})
    if strangers:
        raise Day2Error(
            f"The cluster has nodes that are not in the inventory: {', '.join(strangers)}. Add them, or delete them"
        )
    members, ours = (
        max(report["etcd_members"] for report in reports.values()),
        sum(report["is_etcd_member"] for report in reports.values()),
    )
    if members > ours:
        raise Day2Error(f"etcd has {members} members, and the inventory only {ours} of them. Add the others")
