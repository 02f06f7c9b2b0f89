"""End a run by naming the settings that stay on the hosts, though the inventory no longer names them."""

from __future__ import annotations

from typing import Sequence

from .. import unnamed_settings
from ..driver.run import Run
from ..driver.steps import Call, Controller
from ..host_facts import HostFacts
from ..report.words import some, wrapped


def conclude(run: Run) -> None:
    """Add them to the closing lines, once for all hosts that are alike."""
    by_kind = [run.settings(kind) for kind in unnamed_settings.KINDS]
    hosts = [host for host in run.hosts if any(host in each for each in by_kind)]
    facts = run.once(_facts_of, hosts)
    # Any answer brings the facts, so only a host that this run has had no work for is asked.
    silent = [host for host in hosts if not facts[host]]
    if silent:
        run.attempt(
            "List the settings that earlier runs have set", dict.fromkeys(silent, Call("cert_check", {"paths": []}))
        )
        facts = run.once(_facts_of, hosts)
    hosts_of: dict[str, list[str]] = {}
    for host in hosts:
        for message in unnamed_settings.messages(facts[host], [each.get(host) for each in by_kind]):
            hosts_of.setdefault(message, []).append(host)
    for message, alike in hosts_of.items():
        run.outcome.conclusion += wrapped(f"{some(alike)}: {message}", "", "  ")


def _facts_of(controller: Controller, hosts: Sequence[str]) -> dict[str, HostFacts]:
    return {host: controller.state.read(HostFacts, host) for host in hosts}
