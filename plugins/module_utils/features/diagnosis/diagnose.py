"""What is wrong on this host, and what the controller needs to find what is wrong between hosts."""

from __future__ import annotations

from dataclasses import asdict

from ...config.components import APISERVER, ETCD, ETCDS
from ...config.findings import DRIFT, UNHEALTHY, finding
from ...engine.call import Call
from ...errors import Day2Error
from ...node import marker
from ...node.unreadable import unreadable_files
from ...records import Json
from . import components, members, recorded, requests, shared


def run(call: Call, compare_hashes: bool = False) -> Json:
    host = call.host
    ailing = components.ailing(call.access) if host.live else {}
    clusters = [name for name in ETCDS if name in host.components or (name == ETCD and APISERVER in host.components)]
    views = {name: members.view_of(call.access, name) for name in clusters if host.live}
    troubles = [*ailing.values(), *(each for name, view in views.items() for each in view.troubles(name))]
    troubles += [each for name, view in views.items() for each in members.returned_members(call.access, name, view)]
    for name, view in views.items() if compare_hashes else ():
        troubles += members.odd_data(call.access, name, view)
    troubles += [f"{each}." for each in filter(None, [marker.trouble(host.state)])]
    lacking = components.lacking_files(host, ailing)
    missing = sorted({path for paths in lacking.values() for path in paths})
    troubles += [f"{each}." for each in unreadable_files(host, named_elsewhere=missing)]
    api = call.access.api() if host.live and APISERVER not in ailing else None
    drift: list[str] = []
    if api:
        troubles += requests.waiting(api)
        drift += recorded.differences(host, api)
    result: Json = {
        "findings": [
            *(finding(UNHEALTHY, host.name, each) for each in (*troubles, *components.doomed(host, lacking))),
            *(finding(DRIFT, host.name, each) for each in drift),
        ],
        "missing_files": missing,
        "etcd": {name: asdict(view) for name, view in views.items()},
    }
    if call.census:
        result["to_compare"] = {"files": shared.files(call), "flags": shared.flags(call), "down": list(ailing)}
        result["shutdown_lacks"] = components.shutdown_lacks(host)
        try:
            result["to_compare"]["nodes"] = api.names("/api/v1/nodes") if api else []
        except Day2Error as error:
            said = f"It is unknown whether the inventory has every node ({str(error).rstrip('.')}). Run again."
            result["findings"].append(finding(UNHEALTHY, host.name, said))
    return result
