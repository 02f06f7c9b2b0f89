"""Find out what the operator and the controller want to know before a turn."""

from __future__ import annotations

import logging
from typing import Collection, Iterable, Sequence

from ..checks import health
from ..clients import http
from ..cluster.access import Access
from ..config import shutdown
from ..config.args import last
from ..config.components import APISERVER, ETCDS
from ..config.flag_changes import Edit
from ..config.urls import endpoint
from ..errors import Day2Error
from ..node.certificate_status import RENEW
from ..node.host import Host
from ..pki.status import EXPIRED
from .change import Change
from .gate import Gate
from .outcome import Survey

log = logging.getLogger(__name__)


def note_health(survey: Survey, access: Access) -> None:
    """Note in the survey which components are down, and whether etcd has a quorum as far as this host can tell."""
    survey.down = [name for name, each in access.host.components.items() if health.error_of(access, each)]
    survey.expired = any(
        each.verdict.status == EXPIRED and each.location.used_by and each.renewed_by == RENEW
        for each in access.statuses
    )
    if {ETCDS[0], APISERVER} & set(survey.down):
        etcd = access.etcd()
        survey.quorum = False
        try:
            survey.quorum = bool(etcd and any(not member.error and not member.learner for member in etcd.survey()))
        except Day2Error as error:
            log.debug("no etcd member answers, which counts as no quorum: %s", error)


def endpoint_warnings(gate: Gate, restarting: Collection[str]) -> list[str]:
    """Warn if the API server restarts, and controlPlaneEndpoint leads to this host alone."""
    name, server = gate.access.host.name, sole_endpoint(gate) if APISERVER in restarting else ""
    if not server:
        return []
    return [
        f"controlPlaneEndpoint ({server}) is {name}'s own address, so its clients have no API during {name}'s turn. A"
        " load balancer in front of all API servers avoids that."
    ]


def sole_endpoint(gate: Gate) -> str:
    """Return controlPlaneEndpoint if it leads to this host alone, although there are other API servers. Or else ""."""
    api = gate.access.host.components.get(APISERVER)
    admin = next((each.config for each in gate.access.statuses if each.location.name == "admin.conf"), None)
    if not api or not admin or not gate.other_api_servers.errors():
        return ""
    try:
        addresses = http.addresses_of(endpoint(admin.server).host)
    except Day2Error as error:
        log.debug("the addresses of controlPlaneEndpoint are unknown: %s", error)
        return ""
    return str(admin.server) if addresses == {last(api.flags, "advertise-address")} else ""


def drain_warnings(view: Host) -> list[str]:
    if shutdown.drains(view.components[APISERVER].flags):
        return []
    return [f"{APISERVER} cannot drain yet. Only control_plane and reconcile apply day2_graceful_shutdown."]


def diff(host: Host, changes: Iterable[Change]) -> list[dict[str, str]]:
    """Return the edits for --diff. No header names the host, so that equal diffs of several hosts can be merged."""

    def side(edits: Sequence[Edit], after: bool) -> str:
        pairs = ((each["name"], each["after"] if after else each["before"]) for each in edits)
        listed = ((name, value if isinstance(value, list) else [value]) for name, value in pairs)
        return "".join(f"{name}={value}\n" for name, values in listed for value in values if value is not None)

    diffs = []
    for each in changes:
        if not each.edits:
            continue
        headers = dict.fromkeys(("before_header", "after_header"), host.components[each.component].source)
        diffs += [{**headers, "before": side(each.edits, False), "after": side(each.edits, True)}, *each.diffs]
    return diffs
