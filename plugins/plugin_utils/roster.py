"""What each host has said of itself in this run, and where that contradicts the inventory."""

from __future__ import annotations

import re
from typing import Any, Collection, Iterable, Iterator, Mapping, Sequence

from ..module_utils.config.components import APISERVER, ETCD
from ..module_utils.config.secrets import texts
from . import groups as inventory
from .report.words import printable, some
from .roll.runs import Trace
from .run_folder import shared_note

Groups = Mapping[str, Sequence[str]]


def note(host: str, census: Any) -> None:
    with shared_note("census", host) as known:
        known.clear()
        known.update(census if isinstance(census, Mapping) else {})


def said_by(host: str) -> dict[str, Any]:
    with shared_note("census", host) as known:
        return dict(known)


def histories(hosts: Iterable[str]) -> dict[str, dict[str, Trace]]:
    """Of those that have told theirs."""
    told = {host: said_by(host).get("history") for host in hosts}
    return {
        host: {
            run: Trace.of(trace)
            for run, trace in history.items()
            if re.fullmatch("[A-Za-z0-9][A-Za-z0-9._-]*", run) and isinstance(trace, Mapping)
        }
        for host, history in told.items()
        if isinstance(history, Mapping)
    }


def contradictions(host: str, groups: Groups, census: Mapping[str, Any], known: Collection[str]) -> Iterator[str]:
    """`known` are the names and addresses of the inventory's etcd and control-plane hosts."""
    control_plane, etcd = inventory.members(groups, "kube_control_plane"), inventory.members(groups, "etcd")
    runs = texts(census.get("components"))
    if host in control_plane and APISERVER not in runs:
        yield (
            f"{host} is in kube_control_plane, but runs no API server. That group is trusted with the whole cluster, so"
            " move the host to kube_node if it is a worker."
        )
    if host in etcd and ETCD not in runs:
        yield f"{host} is in the group etcd, but runs no member. Take it out of that group, unless it is yet to join."
    for name, group, listed in (
        (APISERVER, "kube_control_plane", control_plane),
        (ETCD, "etcd", etcd or control_plane),
    ):
        if name in runs and host not in (*listed, *control_plane):
            yield f"{host} runs {name}, but is not in {group}, so it gets no turn and no flags. Add it there."
        peers = (census.get("peers") or {}).get(name, {}) if host in (*control_plane, *etcd) else {}
        # The inventory may know a host by another name, so only the count proves that one is missing.
        if len(peers) > len({*listed, *(control_plane if name == ETCD and host not in etcd else ())}):
            absent = [peer for peer, addresses in peers.items() if not {peer, *addresses} & set(known)]
            yield (
                f"The cluster has {len(peers)} hosts that run {name}, and {group} lists {len(listed)}. Nothing is"
                f" checked or changed on {some([printable(each) for each in absent or peers])}. Add them."
            )
