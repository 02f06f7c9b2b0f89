"""The next move in a rotation of the encryption key or the service-account key. Pure decisions."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Collection, Iterator, Mapping

from ...module_utils.config.secrets import texts
from ...module_utils.errors import Day2Error
from ...module_utils.features.key_rotation.names import RESTORED
from ...module_utils.pki.rotation import ABORT, NONE, RETIRE, TRUST
from ...module_utils.records import Json
from ..report.words import printable, some
from .machine import Move, Reports, Rotation

# Before a rotation, every API server must run with the files that it has.
LOAD = "load"


def encryption_move(goal: str, reports: Reports) -> Move:
    is_restored = any(report.get("restored") for report in reports.values())
    if (
        goal == RESTORED
        and not is_restored
        and not any(report["rotation"] or report["due"] for report in reports.values())
    ):
        # The archive has today's file, but its data may be from before a rewrite.
        return Move(stage=NONE, rewrites=True, is_last=True)
    absent = _unlisted(reports, "api_nodes", reports)
    if goal == RESTORED and absent and not any(report["rotation"] for report in reports.values()):
        # The restore has left hosts out. Without them, no API server can be spared for a restart.
        _require_alike(reports)
        return Move(target={RESTORED: True}, stage=NONE, rewrites=True, is_last=True, absent=absent)
    rotation, first = _rotation(reports, turns_off=goal == "disabled"), next(iter(reports.values()))
    if rotation.note:
        if rotation.note["turns_off"] and goal not in ("disabled", RESTORED):
            raise Day2Error("An earlier run was turning encryption off. Finish that with day2_encryption=disabled")
        stage = rotation.due_stage()
        move = _start(rotation) if stage == TRUST else rotation.move(stage, lambda _: None)
        # Old values can come back after a first rewrite, as by a restore.
        return replace(move, stage=stage, rewrites=stage == RETIRE)
    _require_alike(reports)
    if any(report["unfinished"] for report in reports.values()):
        return Move(list(reports), stage=LOAD)
    if is_restored:
        return Move(list(reports), {RESTORED: True}, stage=RESTORED, rewrites=True)
    if first["due"]:
        return replace(_start(rotation), stage=TRUST)
    return Move(stage=NONE, rewrites=True, is_last=True)


def token_move(stage: str, everyone: Reports, control_plane: Reports, forced: bool) -> Move:
    rotation = _rotation(control_plane)
    if stage == TRUST:
        rotation.require((NONE, TRUST), "Go on from there, or abort")
        if not rotation.note:
            _require_alike(control_plane)
        return _start(rotation)
    move = rotation.move(stage, lambda _: None)
    drops = move.hosts and stage in (RETIRE, ABORT) and not rotation.has_begun(stage)
    holders = list(_holders(everyone, control_plane)) if drops else []
    if holders and not forced:
        raise Day2Error(
            f"These may hold a token that would stop working. {' '.join(holders)} day2_restart_workloads restarts"
            " Deployments, DaemonSets and StatefulSets. If the key has leaked, set day2_force_retire"
        )
    return replace(move, holders=holders)


def _rotation(reports: Reports, turns_off: bool = False) -> Rotation:
    """Describe the rotation. Refuse if an API server is out of reach, since it would be left with the wrong keys."""
    if not reports:
        raise Day2Error("The inventory has no host in kube_control_plane")
    unlisted = _unlisted(reports, "api_nodes", reports)
    if unlisted:
        raise Day2Error(f"The cluster has API servers that the inventory lacks: {some(unlisted)}. Add them")
    unknown = [report["api_nodes_unknown"] for report in reports.values() if "api_nodes_unknown" in report]
    if len(unknown) == len(reports) and not any(
        report["rotation"] or report["unfinished"] for report in reports.values()
    ):
        raise Day2Error(f"No API server can say which hosts run one ({unknown[0]}). day2.kubeadm.check says why")
    return Rotation("key", _united(reports, turns_off), list(reports))


def _united(reports: Reports, turns_off: bool) -> Reports:
    """Where hosts have the new keys of different runs, describe them as parts of one rotation.

    That is the one which has got furthest. The other hosts have yet to finish its stage trust. Their keys are
    `abandoned` unless one has been used, and then go at the stage retire like any old key.
    """
    notes = [report["rotation"] for report in reports.values() if report["rotation"]]
    if len({note["new"] for note in notes}) < 2:
        return reports
    chosen = max(notes, key=lambda note: (note["signer"] == "new", note["only"], note.get("turns_off") == turns_off))
    others = {note["new"] for note in notes} | {key for note in notes for key in note.get("abandoned", [])}
    used = {note["new"] for note in notes if note["signer"] == "new"}
    shared: Json = {"abandoned": sorted(others - used - {chosen["new"]})}
    if "resources" in chosen:
        shared["resources"] = list(dict.fromkeys(name for note in (chosen, *notes) for name in note["resources"]))

    def joined(report: Mapping[str, Any]) -> Mapping[str, Any]:
        note = report["rotation"]
        if not note:
            return report
        if note["new"] == chosen["new"]:
            return {**report, "rotation": {**note, **shared}}
        return {
            **report,
            "rotation": {**chosen, **shared, "signer": "old", "only": False},
            "has_new": False,
            "unfinished": [*report["unfinished"], "it has the new key of another run"],
        }

    return {host: joined(report) for host, report in reports.items()}


def _start(rotation: Rotation) -> Move:
    """Return the move of the stage trust."""
    reports = rotation.reports
    having = [host for host, report in reports.items() if rotation.at[host] != NONE and report["has_new"]]
    if rotation.note and not having:
        raise Day2Error("No host has the new key any more. Abort the rotation, and start again")
    maker = (having or list(reports))[0]
    receivers = {host: report["public_key"] for host, report in reports.items() if host != maker}
    return Move(list(reports), rotation.note, maker=maker, receivers=receivers)


def _require_alike(reports: Reports) -> None:
    first, *_ = reports
    odd = [host for host, report in reports.items() if report["fingerprint"] != reports[first]["fingerprint"]]
    if odd:
        raise Day2Error(f"{some(odd)} and {first} have different keys. Copy the right files to all hosts")


def _holders(everyone: Reports, control_plane: Reports) -> Iterator[str]:
    """Say who may hold a token of a key that goes.

    A node reports the key ids that it has found. Which of those go is for the control plane to say.
    """
    going = {kid for report in control_plane.values() for kid in report["going"]}
    found = (report.get("tokens") for report in everyone.values())
    pods = {pod for each in found if isinstance(each, dict) for kid in going for pod in texts(each.get(kid))}
    asked = [report["cluster"] for report in control_plane.values() if "cluster" in report]
    if not asked:
        yield "No API server can say who holds one: repair one."
    waits = [report["waits"] for report in control_plane.values() if report.get("waits")]
    answered = {host: report for host, report in everyone.items() if "tokens" in report}
    for names, text in (
        (sorted(pods), "Pods that have one: {}. A kubelet replaces it within an hour, or at once when restarted."),
        (
            asked[0]["secrets"] if asked else [],
            "Secrets: {}. Remove data.token from each, and give the new one to those who use it.",
        ),
        (asked[0]["old_pods"] if asked and waits else [], "Pods that may have read theirs only once: {}. {}"),
        (
            _token_files(answered, going, control_plane),
            "Files of the CNI, without which no pod gets a network: {}. Restart the DaemonSet that writes each, such as"
            " calico-node, or delete a file that nothing uses any more.",
        ),
        (
            [f"{path} on {host}" for host, report in answered.items() for path in texts(report.get("unreadable"))],
            "Unknown, since they cannot be read: {}. Repair each, or move it away.",
        ),
        (
            _unlisted(control_plane, "nodes", answered),
            "Nodes that have not been asked: {}. Run with them, or delete the Node of a host that is gone.",
        ),
    ):
        if names:
            yield text.format(printable(some(names, 20)), next(iter(waits), ""))


def _token_files(nodes: Reports, going: Collection[str], control_plane: Reports) -> list[str]:
    """List the CNI's files with such a token. One that names no key, as before Kubernetes 1.16, is of the old key."""
    old_key_goes = any(
        report["rotation"] and report["rotation"]["signer"] == "new" for report in control_plane.values()
    )
    ids = [*going, ""] if old_key_goes else going
    found = {
        host: report["token_files"] for host, report in nodes.items() if isinstance(report.get("token_files"), dict)
    }
    return sorted({f"{path} on {host}" for host, each in found.items() for kid in ids for path in texts(each.get(kid))})


def _unlisted(control_plane: Reports, key: str, known: Reports) -> list[str]:
    named: Collection[str] = {name for report in control_plane.values() for name in report.get(key, [])}
    return sorted(set(named) - {str(report.get("node_name")) for report in known.values()})
