"""The next move of a CA's rotation, from where all hosts stand. A pure decision."""

from __future__ import annotations

from typing import Any, Collection, Mapping

from ..module_utils.config.secrets import texts
from ..module_utils.errors import Day2Error
from ..module_utils.pki.certificates import load_certificates

NONE, TRUST, ISSUE, RETIRE, ABORT = "none", "trust", "issue", "retire", "abort"
# The first half of an abort: back to the old CA's leaves, while both are still trusted.
TURN_BACK = "turn_back"
Looks = Mapping[str, Mapping[str, Any]]


def reached(look: Mapping[str, Any]) -> str:
    rotation = look["rotation"]
    if not rotation:
        return NONE
    return {("old", False): TRUST, ("new", False): ISSUE, ("new", True): RETIRE, ("old", True): ABORT}[
        rotation["signer"], rotation["only"]
    ]


def next_move(stage: str, everyone: Looks, trusted: Collection[str]) -> dict[str, Any]:
    """`hosts` are to be moved to `target`. Its new CA is missing if `maker` has yet to provide it.

    Only the `trusted` hosts say which CAs there are, and only they get a key. Any other can merely hold a stage up.
    """
    everyone = {host: look if host in trusted else _own_standing(look) for host, look in everyone.items()}
    looks = {host: look for host, look in everyone.items() if look["uses_ca"]}
    deciders = {host: look for host, look in looks.items() if host in trusted}
    if not deciders:
        raise Day2Error("No etcd or control-plane host uses this CA")
    at = {host: reached(look) for host, look in looks.items()}
    rotations = [look["rotation"] for look in deciders.values() if look["rotation"]]
    if len({each["new"] for each in rotations}) > 1:
        raise Day2Error(
            "The hosts are in different rotations of this CA. Abort each, with an inventory of its own hosts"
        )
    if rotations:
        # A node that joined meanwhile has no note, but got its CAs from its peers.
        pin = load_certificates(rotations[0]["new"])[0].pin
        peers = next(each for each in (ABORT, RETIRE, TRUST, ISSUE) if each in map(at.get, deciders))
        at.update({host: peers for host in at if at[host] == NONE and pin in looks[host]["trusts"]})
    if stage == "extend":
        _require(at, (NONE,), "Finish or abort that rotation first")
        return _extension(looks, deciders)
    if stage == TRUST:
        _require(at, (NONE, TRUST), "Go on from there, or abort")
        _require_whole_cluster(everyone, looks)
        return _start(looks, deciders, rotations)
    ended = {look["ended"] for look in deciders.values()}
    if not rotations:
        if stage == ISSUE or (stage == RETIRE) != (RETIRE in ended):
            gone = (
                "The old CA has been retired, so there is no way back"
                if stage in (TURN_BACK, ABORT)
                else "Run the stage trust first"
            )
            raise Day2Error(f"No rotation of this CA is under way. {gone}")
        return {"hosts": [], "target": None, "cleans": stage in (RETIRE, ABORT)}
    signer, only, hosts = (
        _forward(stage, at, everyone, looks, stage in map(at.get, deciders))
        if stage in (ISSUE, RETIRE)
        else _back(stage, at, looks, ABORT in map(at.get, deciders))
    )
    return {"hosts": hosts, "target": {**rotations[0], "signer": signer, "only": only}, "cleans": only}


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


def _forward(
    stage: str, at: dict[str, str], everyone: Looks, looks: Looks, resuming: bool
) -> tuple[str, bool, list[str]]:
    before = TRUST if stage == ISSUE else ISSUE
    _require(
        at,
        (before, stage, NONE) if stage == RETIRE and resuming else (before, stage),
        f"Run the stage {before} first, or abort",
    )
    _require_whole_cluster(everyone, looks)
    unasked = [look["unasked"] for look in looks.values() if "unasked" in look]
    if unasked and not resuming and not any("nodes" in look for look in looks.values()):
        raise Day2Error(f"No API server can say what depends on the CA ({unasked[0]}). Repair one")
    if not resuming:
        _require_finished(looks, before)
        lacking = sorted({name for look in looks.values() for name in look.get("unpublished", [])})
        if lacking:
            raise Day2Error(
                f"The new CA has not reached {', '.join(lacking[:5])}. Wait a minute, or run the stage trust again"
            )
    return "new", stage == RETIRE, [host for host in at if at[host] != NONE]


def _back(stage: str, at: dict[str, str], looks: Looks, resuming: bool) -> tuple[str, bool, list[str]]:
    _require(
        at,
        (NONE, TRUST, ISSUE, ABORT),
        "The old CA is being dropped, so there is no way back. Run the stage retire again",
    )
    if stage == TURN_BACK:
        return "old", False, [] if resuming else [host for host in at if at[host] != NONE]
    _require(at, (NONE, TRUST, ABORT), "Run the stage abort again")
    if not resuming:
        _require_finished({host: look for host, look in looks.items() if at[host] != NONE}, ABORT)
    return "old", True, [host for host in at if at[host] != NONE]


def _start(looks: Looks, deciders: Looks, rotations: list[Mapping[str, Any]]) -> dict[str, Any]:
    strays = [host for host, look in looks.items() if look["holds_key"] and host not in deciders]
    if strays:
        raise Day2Error(
            f"{', '.join(strays)} has a key beside this CA, but the inventory does not trust it with one. Delete that"
            " key, or put the host in the group that it belongs to"
        )
    holders = [host for host, look in deciders.items() if look["holds_key"]]
    wanted = load_certificates(rotations[0]["new"])[0].pin if rotations else None
    having = [host for host in holders if looks[host]["new_key"] and wanted in (None, looks[host]["new_key"])]
    if wanted and holders and not having:
        raise Day2Error("No host has the new CA's key any more. Abort the rotation, and start again")
    maker = (having or holders or list(deciders))[0]
    old = rotations[0]["old"] if rotations else looks[maker]["ca"]
    _require_same_ca(looks, old, maker)
    return {
        "hosts": list(looks),
        "target": {"old": old, "signer": "old", "only": False},
        "maker": maker,
        "under_way": bool(rotations),
        "receivers": {
            host: {key: looks[host][key] for key in ("address", "proof")}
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


def _require(at: Mapping[str, str], allowed: tuple[str, ...], advice: str) -> None:
    astray = [
        f"{host} {'has not begun' if stage == NONE else f'is at the stage {stage}'}"
        for host, stage in at.items()
        if stage not in allowed
    ]
    if astray:
        raise Day2Error(f"{', '.join(astray)}. {advice}")


def _require_finished(looks: Looks, stage: str) -> None:
    left = [f"{host} ({'; '.join(look['unfinished'])})" for host, look in looks.items() if look["unfinished"]]
    if left:
        raise Day2Error(f"The stage {stage} is not complete on {', '.join(left)}. Run it again")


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
