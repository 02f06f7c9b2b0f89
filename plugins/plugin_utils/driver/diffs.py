"""Show a diff that several hosts share only once."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Mapping

from ...module_utils.records import Json, fits
from ..report.words import some
from ..run_state import RunState
from .steps import Controller

_SHAPE = [dict.fromkeys(("before", "after", "before_header", "after_header"), str)]


@dataclass
class Waiting:
    """What a host's next task is to return for Ansible to print."""

    diffs: list[Json] = field(default_factory=list)
    changed: bool = False


def queue(state: RunState, diffs: Mapping[str, Any]) -> None:
    """Hand each distinct diff to the first host that has it, with all of its hosts in the header."""
    hosts_with: dict[tuple[str, str, str], list[str]] = {}
    for host, own in diffs.items():
        for diff in own if fits(own, _SHAPE) else []:
            hosts_with.setdefault((diff["before_header"], diff["before"], diff["after"]), []).append(host)
    for (header, before, after), hosts in hosts_with.items():
        headers = {"before_header": header, "after_header": f"{header} on {some(list(dict.fromkeys(hosts)))}"}
        with state.held(Waiting, hosts[0]) as waiting:
            waiting.diffs.append({**headers, "before": before, "after": after})


def collect(state: RunState, host: str) -> Waiting:
    waiting = state.read(Waiting, host)
    state.write(Waiting(), host)
    return waiting


def predict(controller: Controller, header: str, sides: Mapping[str, tuple[str, str]]) -> None:
    """In check mode, have these hosts report a change that no call has reported. `sides` are its before and after."""
    headers = dict.fromkeys(("before_header", "after_header"), header)
    queue(controller.state, {host: [{**headers, "before": old, "after": new}] for host, (old, new) in sides.items()})
    for host in sides:
        with controller.state.held(Waiting, host) as waiting:
            waiting.changed = True
