"""Report what is wrong on this host, and what the controller needs to find differences between hosts."""

from __future__ import annotations

import logging
from dataclasses import asdict

from ...clients.kube import Api
from ...config.components import APISERVER, ETCD, ETCDS
from ...config.findings import UNHEALTHY, finding
from ...engine.host_options import HostOptions
from ...errors import Day2Error
from ...node import marker
from ...node.unreadable import unreadable_files
from ...records import Json
from . import components, maintenance, members, nodes, recorded, requests, shared, workloads

log = logging.getLogger(__name__)


def run(options: HostOptions, compare_hashes: bool = False) -> Json:
    host = options.host
    failing = components.failing(options.access) if host.live else {}
    clusters = [name for name in ETCDS if name in host.components or (name == ETCD and APISERVER in host.components)]
    views = {name: members.view_of(options.access, name) for name in clusters if host.live}
    errors = list(failing.values())
    errors += [each for name, view in views.items() for each in members.returned_members(options.access, name, view)]
    if compare_hashes:
        for name, view in views.items():
            errors += members.hash_mismatches(options.access, name, view)
    unfinished_work = marker.refusal_reason(host.state)
    if unfinished_work:
        errors.append(f"{unfinished_work}.")
    lacking = components.lacking_files(host, failing)
    missing = sorted({path for paths in lacking.values() for path in paths})
    errors += [f"{each}." for each in unreadable_files(host, named_elsewhere=missing)]
    api = options.access.api() if host.live and APISERVER not in failing else None
    if api:
        errors += [*requests.waiting(api), *workloads.unavailable(api)]
    result: Json = {
        "findings": [
            *(finding(UNHEALTHY, host.name, each) for each in errors),
            *(each for name, view in views.items() for each in view.findings(name, host.name)),
            *maintenance.findings(options.access, api),
            *components.next_start_findings(host, lacking),
            *(recorded.differences(host, api) if api else ()),
        ],
        "missing_files": missing,
        "etcd": {name: asdict(view) for name, view in views.items()},
    }
    if options.host_facts:
        result["to_compare"] = {"files": shared.files(options), "flags": shared.flags(options), "down": list(failing)}
        result["shutdown_lacks"] = components.shutdown_lacks(host)
        if api:
            _add_nodes(result, api, host.name)
    return result


def _add_nodes(result: Json, api: Api, host: str) -> None:
    try:
        result["node_states"] = nodes.states(api)
    except Day2Error as error:
        log.debug("the nodes cannot be listed: %s", error)
        message = (
            f"It is unknown whether the inventory has every node, and whether they are Ready"
            f" ({str(error).rstrip('.')}). Run again."
        )
        result["findings"].append(finding(UNHEALTHY, host, message))
