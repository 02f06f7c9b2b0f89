"""The next move of a CA's rotation, from where all hosts stand. A pure decision."""

from __future__ import annotations

from typing import Any, Collection, Mapping

from ...module_utils.config.secrets import texts
from ...module_utils.errors import Day2Error
from ...module_utils.pki.certificates import load_certificates
from ...module_utils.pki.rotation import ABORT, ISSUE, NONE, RETIRE, TRUST
from .machine import Looks, Rotation


def next_move(stage: str, everyone: Looks, trusted: Collection[str]) -> dict[str, Any]:
    """`hosts` are to be moved to `target`. Its new CA is missing if `maker` has yet to provide it.

    Only the `trusted` hosts say which CAs there are, and only they get a key. Any other can merely hold a stage up.
    """
    everyone = {host: look if host in trusted else _own_standing(look) for host, look in everyone.items()}
    looks = {host: look for host, look in everyone.items() if look["uses_ca"]}
    deciders = {host: look for host, look in looks.items() if host in trusted}
    if not deciders:
        raise Day2Error("No etcd or control-plane host uses this CA")
    rotation = Rotation("CA", looks, deciders)
    if rotation.note:
        # A node that joined meanwhile has no note, but got its CAs from its peers.
        pin = load_certificates(rotation.note["new"])[0].pin
        peers = next(filter(rotation.has_begun, (ABORT, RETIRE, TRUST, ISSUE)))
        rotation.at.update(
            {host: peers for host, at in rotation.at.items() if at == NONE and pin in looks[host]["trusts"]}
        )
    if stage == "extend":
        rotation.require((NONE,), "Finish or abort that rotation first")
        return _extension(looks, deciders)
    if stage == TRUST:
        rotation.require((NONE, TRUST), "Go on from there, or abort")
        _require_whole_cluster(everyone, looks)
        return _start(looks, deciders, rotation.note)
    return rotation.move(stage, lambda resuming: _require_ready(everyone, looks, resuming))


def _own_standing(look: Mapping[str, Any]) -> dict[str, Any]:
    """Of all that an untrusted host says, only how far it has got itself."""
    rotation = look.get("rotation")
    is_note = isinstance(rotation, Mapping) and rotation.get("signer") in ("old", "new")
    return {
        "uses_ca": bool(look["uses_ca"]),
        "node_name": str(look.get("node_name")),
        "rotation": {"signer": rotation["signer"], "only": bool(rotation.get("only"))}
        if is_note and rotation
        else None,
        "trusts": texts(look.get("trusts")),
        "holds_key": bool(look.get("holds_key")),
        "unfinished": texts(look.get("unfinished")),
        "etcd_members": 0,
        "is_etcd_member": False,
    }


def _require_ready(everyone: Looks, looks: Looks, resuming: bool) -> None:
    _require_whole_cluster(everyone, looks)
    unasked = [look["unasked"] for look in looks.values() if "unasked" in look]
    if unasked and not resuming and not any("nodes" in look for look in looks.values()):
        raise Day2Error(f"No API server can say what depends on the CA ({unasked[0]}). Repair one")
    lacking = sorted({name for look in looks.values() for name in look.get("unpublished", [])})
    if lacking and not resuming:
        raise Day2Error(
            f"The new CA has not reached {', '.join(lacking[:5])}. Wait a minute, or run the stage trust again"
        )


def _start(looks: Looks, deciders: Looks, note: Mapping[str, Any] | None) -> dict[str, Any]:
    strays = [host for host, look in looks.items() if look["holds_key"] and host not in deciders]
    if strays:
        raise Day2Error(
            f"{', '.join(strays)} has a key beside this CA, but the inventory does not trust it with one. Delete that"
            " key, or put the host in the group that it belongs to"
        )
    holders = [host for host, look in deciders.items() if look["holds_key"]]
    wanted = load_certificates(note["new"])[0].pin if note else None
    having = [host for host in holders if looks[host]["new_key"] and wanted in (None, looks[host]["new_key"])]
    if wanted and holders and not having:
        raise Day2Error("No host has the new CA's key any more. Abort the rotation, and start again")
    maker = (having or holders or list(deciders))[0]
    old = note["old"] if note else looks[maker]["ca"]
    _require_same_ca(looks, old, maker)
    return {
        "hosts": list(looks),
        "target": {"old": old, "signer": "old", "only": False},
        "maker": maker,
        "under_way": bool(note),
        "receivers": {
            host: {key: looks[host][key] for key in ("public_key", "proof")}
            for host in holders
            if host != maker and looks[host]["new_key"] != wanted
        },
        "cleans": False,
    }


def _require_same_ca(looks: Looks, ca: str, maker: str) -> None:
    pin = load_certificates(ca)[0].pin
    strangers = [host for host, look in looks.items() if pin not in look["trusts"]]
    if strangers:
        raise Day2Error(f"{', '.join(strangers)} and {maker} have different CAs. Restore the right one")


def _extension(looks: Looks, deciders: Looks) -> dict[str, Any]:
    """The host whose CA lasts longest has it from an interrupted run, if there was one."""
    cas = {host: load_certificates(look["ca"])[0] for host, look in deciders.items()}
    maker = max(deciders, key=lambda host: (looks[host]["holds_key"], cas[host].not_after))
    _require_same_ca(looks, looks[maker]["ca"], maker)
    return {
        "hosts": list(looks),
        "target": {"old": looks[maker]["ca"], "signer": "new", "only": True},
        "maker": maker,
        "cleans": False,
    }


def _require_whole_cluster(everyone: Looks, looks: Looks) -> None:
    """A node or a member that we do not reach would be cut off."""
    nodes = {name for look in looks.values() for name in look.get("nodes", [])}
    strangers = sorted(nodes - {look["node_name"] for look in everyone.values()})
    if strangers:
        raise Day2Error(
            f"The cluster has nodes that are not in the inventory: {', '.join(strangers)}. Add them, or delete them"
        )
    members, ours = (
        max(look["etcd_members"] for look in looks.values()),
        sum(look["is_etcd_member"] for look in looks.values()),
    )
    if members > ours:
        raise Day2Error(f"etcd has {members} members, and the inventory only {ours} of them. Add the others")
