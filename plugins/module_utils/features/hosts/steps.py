"""The steps by which hosts join and leave the cluster."""

from __future__ import annotations

from ...errors import Day2Error, describe
from ...records import Json
from . import etcd_servers, join, leave, peers, wipe
from .observe import observe
from .options import Options

STEP = "hosts"
STEPS = {
    "observe": observe,
    # On a control-plane host that stays.
    "describe": peers.describe,
    "forget": peers.forget,
    "offer": peers.offer,
    "admit": peers.admit,
    "stage_etcd_servers": etcd_servers.stage,
    "record_etcd_servers": etcd_servers.record,
    # On the host itself.
    "prepare": join.prepare,
    "join": join.join,
    "close": join.close,
    "may_leave": leave.may_leave,
    "leave": leave.leave,
    "wipe": wipe.wipe,
}


def run(options: Options) -> Json:
    try:
        return STEPS[options.step](options)
    except (Day2Error, OSError) as error:
        text = describe(error).rstrip(". ")
        raise Day2Error(f"{text[:1].upper()}{text[1:]}.", **getattr(error, "result", {})) from None
