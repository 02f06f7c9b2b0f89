"""What each host has said of itself in this run, and where that contradicts the inventory."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, Collection, Iterable, Iterator, Mapping

from ..module_utils.config.components import APISERVER, ETCD
from ..module_utils.config.secrets import texts
from ..module_utils.records import Json, fits
from .inventory import Inventory
from .report.words import printable, some
from .rollout.runs import Trace
from .run_state import RunState

_RUN_ID = re.compile("[A-Za-z0-9][A-Za-z0-9._-]*")


@dataclass(frozen=True)
class HostFacts:
    """A host sends these with every answer. False for a host that has sent none."""

    has_answered: bool = False
    node_name: str = ""
    components: list[str] = field(default_factory=list)
    # The other static pods and units that use our files. None if that is unknown.
    consumers: list[str] | None = None
    # What each run has left there. None if the journals cannot be read, and `history_error` then says why.
    history: dict[str, Trace] | None = None
    history_error: str = ""
    # For the API server and for etcd: the names of all hosts that run one, with their addresses.
    peers: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    # By component, the names of the settings that we have set and that are in force. None if that is unknown.
    own_settings: dict[str, list[str]] | None = None
    own_settings_error: str = "the host has not answered"

    def __bool__(self) -> bool:
        return self.has_answered

    @classmethod
    def of(cls, given: Any) -> HostFacts:
        """Take what is well-formed of a host's answer. A worker may send anything."""
        if not isinstance(given, Mapping) or not given:
            return cls()
        return cls(
            True,
            str(given.get("node_name")),
            texts(given.get("components")),
            given["consumers"] if fits(given.get("consumers"), [str]) else None,
            _history(given.get("history")),
            printable(str(given.get("history_error", "it gave none"))).rstrip("."),
            given["peers"] if fits(given.get("peers"), {"*": {"*": [str]}}) else {},
            given["own_settings"] if fits(given.get("own_settings"), {"*": [str]}) else None,
            printable(str(given.get("own_settings_error", "the host has not said"))).rstrip("."),
        )


@dataclass
class GatheredFacts:
    """A host's facts from Ansible's module setup, which variables may refer to."""

    facts: Json | None = None


def histories(state: RunState, hosts: Iterable[str]) -> dict[str, dict[str, Trace]]:
    """Return the histories of those hosts that have sent theirs."""
    found = {host: state.read(HostFacts, host).history for host in hosts}
    return {host: history for host, history in found.items() if history is not None}


def contradictions(host: str, inventory: Inventory, facts: HostFacts, known: Collection[str]) -> Iterator[str]:
    """Yield a warning for each difference. `known` are the names and addresses of the inventory's trusted hosts."""
    control_plane, etcd = inventory.control_plane, inventory.etcd
    if host in control_plane and APISERVER not in facts.components:
        yield (
            f"{host} is in kube_control_plane, but runs no API server. That group is trusted with the whole cluster, so"
            " move the host to kube_node if it is a worker."
        )
    if host in etcd and ETCD not in facts.components:
        yield f"{host} is in the group etcd, but runs no member. Take it out of that group, unless it is yet to join."
    for name, group, listed in (
        (APISERVER, "kube_control_plane", control_plane),
        (ETCD, "etcd", inventory.etcd_members),
    ):
        if name in facts.components and host not in (*listed, *control_plane):
            yield f"{host} runs {name}, but is not in {group}, so it gets no turn and no flags. Add it there."
        peers = facts.peers.get(name, {}) if host in inventory.etcd_and_control_plane else {}
        # The inventory may know a host by another name, so only the count proves that one is missing.
        if len(peers) > len({*listed, *(control_plane if name == ETCD and host not in etcd else ())}):
            absent = [peer for peer, addresses in peers.items() if not {peer, *addresses} & set(known)]
            yield (
                f"The cluster has {len(peers)} hosts that run {name}, and {group} lists {len(listed)}. Nothing is"
                f" checked or changed on {some([printable(each) for each in absent or peers])}. Add them."
            )


def _history(given: Any) -> dict[str, Trace] | None:
    if not isinstance(given, Mapping):
        return None
    return {
        run: Trace.of(trace) for run, trace in given.items() if _RUN_ID.fullmatch(run) and isinstance(trace, Mapping)
    }
