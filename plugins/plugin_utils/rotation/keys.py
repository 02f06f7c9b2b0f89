"""The next move in a rotation of the encryption key or the service-account key. Pure decisions."""

from __future__ import annotations

from typing import Any, Collection, Iterator, Mapping

from ...module_utils.config.secrets import texts
from ...module_utils.errors import Day2Error
from ...module_utils.features.key_rotation.names import RESTORED
from ...module_utils.pki.rotation import ABORT, NONE, RETIRE, TRUST
from ...module_utils.records import Json
from ..report.words import printable, some
from .machine import Looks, Rotation

_STAY: Json = {"hosts": [], "target": None, "cleans": False}


def encryption_move(goal: str, looks: Looks) -> Json:
    """`rewrites` comes before the move. After one that is `last`, the goal is reached."""
    is_restored = any(look.get("restored") for look in looks.values())
    if goal == RESTORED and not is_restored and not any(look["rotation"] or look["due"] for look in looks.values()):
        # The archive has today's file, but its data may be from before a rewrite.
        return {**_STAY, "stage": NONE, "rewrites": True, "last": True}
    absent = _strangers(looks, "api_nodes", looks)
    if goal == RESTORED and absent and not any(look["rotation"] for look in looks.values()):
        # The restore has left hosts out. Without them, no API server can be spared for a restart.
        _require_alike(looks)
        return {**_STAY, "stage": NONE, "target": {RESTORED: True}, "rewrites": True, "last": True, "absent": absent}
    rotation, first = _rotation(looks, turns_off=goal == "disabled"), next(iter(looks.values()))
    if rotation.note:
        if rotation.note["turns_off"] and goal not in ("disabled", RESTORED):
            raise Day2Error("An earlier run was turning encryption off. Finish that with day2_encryption=disabled")
        stage = rotation.due_stage()
        move = _start(rotation) if stage == TRUST else rotation.move(stage, lambda _: None)
        # Old values can come back after a first rewrite, as by a restore.
        return {**move, "stage": stage, "rewrites": stage == RETIRE}
    _require_alike(looks)
    if any(look["unfinished"] for look in looks.values()):
        return {**_STAY, "stage": "load", "hosts": list(looks)}
    if is_restored:
        return {**_STAY, "stage": RESTORED, "hosts": list(looks), "target": {RESTORED: True}, "rewrites": True}
    if first["due"]:
        return {**_start(rotation), "stage": TRUST}
    return {**_STAY, "stage": NONE, "rewrites": True, "last": True}


def token_move(stage: str, everyone: Looks, control_plane: Looks, forced: bool) -> Json:
    """`holders` are those who may still have a token of the key that goes."""
    rotation = _rotation(control_plane)
    if stage == TRUST:
        rotation.require((NONE, TRUST), "Go on from there, or abort")
        if not rotation.note:
            _require_alike(control_plane)
        return _start(rotation)
    move = rotation.move(stage, lambda _: None)
    drops = move["hosts"] and stage in (RETIRE, ABORT) and not rotation.has_begun(stage)
    holders = list(_holders(everyone, control_plane)) if drops else []
    if holders and not forced:
        raise Day2Error(
            f"These may hold a token that would stop working. {' '.join(holders)} day2_restart_workloads restarts"
            " Deployments, DaemonSets and StatefulSets. If the key has leaked, set day2_force_retire"
        )
    return {**move, "holders": holders}


def _rotation(looks: Looks, turns_off: bool = False) -> Rotation:
    """An API server that we do not reach would be left with the wrong keys."""
    if not looks:
        raise Day2Error("The inventory has no host in kube_control_plane")
    strangers = _strangers(looks, "api_nodes", looks)
    if strangers:
        raise Day2Error(f"The cluster has API servers that the inventory lacks: {some(strangers)}. Add them")
    unknown = [look["api_nodes_unknown"] for look in looks.values() if "api_nodes_unknown" in look]
    if len(unknown) == len(looks) and not any(look["rotation"] or look["unfinished"] for look in looks.values()):
        raise Day2Error(f"No API server can say which hosts run one ({unknown[0]}). day2.kubeadm.check says why")
    return Rotation("key", _united(looks, turns_off), list(looks))


def _united(looks: Looks, turns_off: bool) -> Looks:
    """Where hosts have the new keys of different runs, describe them as parts of one rotation.

    That is the one which has got furthest. The other hosts have yet to finish its stage trust. Their keys are
    `abandoned` unless one has been used, and then go at the stage retire like any old key.
    """
    notes = [look["rotation"] for look in looks.values() if look["rotation"]]
    if len({note["new"] for note in notes}) < 2:
        return looks
    chosen = max(notes, key=lambda note: (note["signer"] == "new", note["only"], note.get("turns_off") == turns_off))
    others = {note["new"] for note in notes} | {key for note in notes for key in note.get("abandoned", [])}
    used = {note["new"] for note in notes if note["signer"] == "new"}
    shared: Json = {"abandoned": sorted(others - used - {chosen["new"]})}
    if "resources" in chosen:
        shared["resources"] = list(dict.fromkeys(name for note in (chosen, *notes) for name in note["resources"]))

    def joined(look: Mapping[str, Any]) -> Mapping[str, Any]:
        note = look["rotation"]
        if not note:
            return look
        if note["new"] == chosen["new"]:
            return {**look, "rotation": {**note, **shared}}
        return {
            **look,
            "rotation": {**chosen, **shared, "signer": "old", "only": False},
            "has_new": False,
            "unfinished": [*look["unfinished"], "it has the new key of another run"],
        }

    return {host: joined(look) for host, look in looks.items()}


def _start(rotation: Rotation) -> Json:
    """The `maker` provides the new key, and seals it for the `receivers`."""
    looks = rotation.looks
    having = [host for host, look in looks.items() if rotation.at[host] != NONE and look["has_new"]]
    if rotation.note and not having:
        raise Day2Error("No host has the new key any more. Abort the rotation, and start again")
    maker = (having or list(looks))[0]
    receivers = {host: look["public_key"] for host, look in looks.items() if host != maker}
    return {"hosts": list(looks), "target": rotation.note, "maker": maker, "receivers": receivers, "cleans": False}


def _require_alike(looks: Looks) -> None:
    first, *_ = looks
    odd = [host for host, look in looks.items() if look["fingerprint"] != looks[first]["fingerprint"]]
    if odd:
        raise Day2Error(f"{some(odd)} and {first} have different keys. Copy the right files to all hosts")


def _holders(everyone: Looks, control_plane: Looks) -> Iterator[str]:
    """A node reports the key ids that it has found. Which of them go is for the control plane to say."""
    going = {kid for look in control_plane.values() for kid in look["going"]}
    found = (look.get("tokens") for look in everyone.values())
    pods = {pod for each in found if isinstance(each, dict) for kid in going for pod in texts(each.get(kid))}
    asked = [look["cluster"] for look in control_plane.values() if "cluster" in look]
    if not asked:
        yield "No API server can say who holds one: repair one."
    waits = [look["waits"] for look in control_plane.values() if look.get("waits")]
    heard = {host: look for host, look in everyone.items() if "tokens" in look}
    for names, text in (
        (sorted(pods), "Pods that have one: {}. A kubelet replaces it within an hour, or at once when restarted."),
        (
            asked[0]["secrets"] if asked else [],
            "Secrets: {}. Remove data.token from each, and give the new one to those who use it.",
        ),
        (asked[0]["old_pods"] if asked and waits else [], "Pods that may have read theirs only once: {}. {}"),
        (
            _token_files(heard, going, control_plane),
            "Files of the CNI, without which no pod gets a network: {}. Restart the DaemonSet that writes each, such as"
            " calico-node, or delete a file that nothing uses any more.",
        ),
        (
            [f"{path} on {host}" for host, look in heard.items() for path in texts(look.get("unreadable"))],
            "Unknown, since they cannot be read: {}. Repair each, or move it away.",
        ),
        (
            _strangers(control_plane, "nodes", heard),
            "Nodes that have not been asked: {}. Run with them, or delete the Node of a host that is gone.",
        ),
    ):
        if names:
            yield text.format(printable(some(names, 20)), next(iter(waits), ""))


def _token_files(nodes: Looks, going: Collection[str], control_plane: Looks) -> list[str]:
    """Before Kubernetes 1.16 a token did not name its key. Such a one is of the old key."""
    old_key_goes = any(look["rotation"] and look["rotation"]["signer"] == "new" for look in control_plane.values())
    ids = [*going, ""] if old_key_goes else going
    found = {host: look["token_files"] for host, look in nodes.items() if isinstance(look.get("token_files"), dict)}
    return sorted({f"{path} on {host}" for host, each in found.items() for kid in ids for path in texts(each.get(kid))})


def _strangers(control_plane: Looks, key: str, known: Looks) -> list[str]:
    named: Collection[str] = {name for look in control_plane.values() for name in look.get(key, [])}
    return sorted(set(named) - {str(look.get("node_name")) for look in known.values()})
