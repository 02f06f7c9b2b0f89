"""What the operator and the controller want to know before a turn."""

from __future__ import annotations

import contextlib
import socket
from typing import Any, Collection

from ..config.args import last
from ..config.components import APISERVER, ETCDS
from ..config.urls import endpoint
from ..errors import Day2Error
from ..node.findings import RENEW
from ..node.host import Host
from ..pki.status import EXPIRED
from . import health
from .agenda import Plan
from .gate import Gate


def standing(gate: Gate, restarting: Collection[str]) -> dict[str, Any]:
    """Which components are down, and whether etcd has a quorum as far as this host can tell."""
    access = gate.access
    down = [name for name, each in access.host.components.items() if restarting and health.trouble(access, each)]
    expired = any(
        each.verdict.status == EXPIRED and each.slot.used_by and each.renewed_by == RENEW for each in access.findings
    )
    found: dict[str, Any] = {"down": down, "expired": expired}
    if {ETCDS[0], APISERVER} & set(down):
        etcd = access.etcd()
        found["quorum"] = False
        with contextlib.suppress(Day2Error):
            found["quorum"] = bool(etcd and any(not member.trouble and not member.learner for member in etcd.survey()))
    return found


def endpoint_warnings(gate: Gate, restarting: Collection[str]) -> list[str]:
    host = gate.access.host
    admin = next((each.config for each in gate.access.findings if each.slot.name == "admin.conf"), None)
    if APISERVER not in restarting or not admin or not gate.spare_api_servers():
        return []
    addresses = []
    with contextlib.suppress(OSError, Day2Error):
        addresses = [each[4][0] for each in socket.getaddrinfo(endpoint(admin.server).host, None)]
    if set(addresses) != {last(host.components[APISERVER].flags, "advertise-address")}:
        return []
    return [
        f"controlPlaneEndpoint ({admin.server}) is {host.name}'s own address, so its clients have no API during "
        f"{host.name}'s turn. A load balancer in front of all API servers avoids that."
    ]


def diff(host: Host, plan: Plan) -> list[dict[str, str]]:
    def side(changes: list[dict[str, Any]], key: str) -> str:
        values = ((each["name"], each[key] if isinstance(each[key], list) else [each[key]]) for each in changes)
        return "".join(f"{name}={value}\n" for name, listed in values for value in listed if value is not None)

    sources = {name: host.components[name].source for name in plan.changes}
    return [
        {
            "before_header": sources[name],
            "after_header": sources[name],
            "before": side(changes, "before"),
            "after": side(changes, "after"),
        }
        for name, changes in plan.changes.items()
        if changes
    ]
