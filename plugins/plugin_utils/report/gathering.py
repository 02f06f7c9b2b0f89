"""Gather all hosts' results into the table, the report files, the verdict, and each host's failure."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Mapping, Sequence

from ...module_utils.config.durations import utc_now
from ...module_utils.node import files
from ...module_utils.records import Json
from ..driver.progress import Verdict
from ..driver.steps import Controller
from ..settings.report import Report
from .entries import HostResult, entries
from .files import render
from .table import table
from .verdict import verdict


@dataclass(frozen=True)
class Batch:
    """The hosts that have run the role together."""

    results: Mapping[str, HostResult]
    settings: Report
    kubelet_serving: bool
    # What a control-plane host outside the batch has said of the cluster, if one was asked.
    view: Json = field(default_factory=dict)


@dataclass
class _Results:
    """Those of all batches so far."""

    by_host: dict[str, HostResult] = field(default_factory=dict)
    view: Json = field(default_factory=dict)
    failed: list[str] = field(default_factory=list)


def has_read_control_plane(controller: Controller, role: str) -> bool:
    return not controller.state.read(_Results, role).by_host.keys().isdisjoint(controller.inventory.control_plane)


def publish(controller: Controller, role: str, batch: Batch) -> dict[str, str]:
    """Print the table and write the files, for these hosts and those before. Return why each of these fails."""
    settings, now = batch.settings, utc_now()
    with controller.state.held(_Results, role) as known:
        known.by_host.update(batch.results)
        known.view = batch.view or known.view
        hosts = entries(controller, known.by_host, known.view, settings, now)
        if settings.folder and not controller.check_mode:
            for name, text in render(hosts, now).items():
                files.place(files.write_to(os.path.join(settings.folder, name), text.encode(), 0o644))
        controller.say(table(hosts))
        failures = _new_failures(hosts, batch, known.failed)
        unchecked = len(set(controller.inventory.cluster) - set(hosts))
        controller.state.write(Verdict([verdict(hosts, unchecked, bool(known.failed))]), role)
    return failures


def _new_failures(hosts: Json, batch: Batch, failed: list[str]) -> dict[str, str]:
    """Return why hosts of the batch fail, and add them to `failed`.

    A finding may concern a host whose own batch has passed. The first host of this batch then fails in its place.
    """
    found = {host: _failure(hosts[host], batch.settings.fail_on, batch.kubelet_serving) for host in hosts}
    new = [host for host, text in found.items() if text and host not in failed]
    failed += new
    failures: dict[str, list[str]] = {}
    for host in new:
        carrier, about = (host, "") if host in batch.results else (next(iter(batch.results)), f"On {host}: ")
        failures.setdefault(carrier, []).append(about + found[host])
    return {host: " ".join(texts) for host, texts in failures.items()}


def _failure(found: Json, fail_on: Sequence[str], kubelet_serving: bool) -> str:
    if "unknown" in found:
        return f"Its state is unknown: {found['unknown']}"
    bad = [
        each
        for each in found["certificates"]
        if each["status"] in fail_on and (kubelet_serving or each.get("renewed_by") != "opt_in")
    ]
    said = [f"{each.get('name')} is {each['status']} ({each.get('reason')})" for each in bad]
    return "; ".join([*said, *(each["message"] for each in found.get("findings", []) if each["kind"] in fail_on)])
