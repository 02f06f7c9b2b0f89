"""Keep what etcd holds readable through every restart of an API server and every undo, whatever changed its keys."""

from __future__ import annotations

import functools
import logging
import os
from typing import Callable, Collection, Iterator, Sequence

from ...checks import health
from ...checks.smoke_requests import NAME, SmokeTest, run_on_ready
from ...clients.kube import Api
from ...cluster.access import Access
from ...config.components import APISERVER
from ...config.encryption import FLAG
from ...config.flag_rules import how_to_override
from ...engine.change import DataLoss, Feature
from ...node.encryption import encryption_of
from ...node.host import Host
from . import reloading, stored

log = logging.getLogger(__name__)

_SECRETS = "/api/v1/namespaces/kube-system/secrets"


class StoredData(Feature):
    name = "stored_data"

    def reloadable_flags(self, host: Host, component: str) -> Collection[str]:
        return [FLAG] if component == APISERVER and reloading.is_provable(host) else []

    def has_reloaded(self, access: Access, component: str) -> bool:
        return not self.reloadable_flags(access.host, component) or reloading.has_file_on_disk(access)

    def against_restart(self, access: Access, view: Host, component: str, waived: Collection[str]) -> str | None:
        if component != APISERVER or FLAG in waived:
            return None
        reason = stored.refusal_reason(access, view)
        return f"{reason}. {how_to_override(FLAG)}" if reason else None

    def smoke_tests(self, access: Access, view: Host, peers: Sequence[Api], thorough: bool) -> Iterator[SmokeTest]:
        """List each encrypted resource: to its end with `thorough` or when the keys change, or else one object."""
        switch = stored.switch_of(access.host, view)
        listed = switch.resources if switch else ["secrets", *encryption_of(view).resources]
        for resource in dict.fromkeys("configmaps" if "*" in each else each for each in listed):
            lists = functools.partial(_list_names, resource, None if switch or thorough else 1)
            yield SmokeTest(f"list-{resource}", f"it can list {resource}", lists, [FLAG])
        if switch and peers:
            writes = functools.partial(_write_secret, peers)
            yield SmokeTest("new-secrets", "the others can read its Secrets", writes, [FLAG], may_lag=False)

    def after_turn(self, host: Host) -> None:
        stored.remember(host)

    def data_loss_on_undo(self, access: Access, view: Host, stop_api: Callable[[], None]) -> DataLoss | None:
        reason = _unreadable_after_undo(access, view, stop_api)
        if not reason:
            return None
        encryption_file = os.path.realpath(access.host.components[APISERVER].path(FLAG))
        return DataLoss(reason, APISERVER, [encryption_file], "its flags and keys")


def _unreadable_after_undo(access: Access, view: Host, stop_api: Callable[[], None]) -> str | None:
    """Name stored data that the old file cannot read. A server that could still write such data is stopped first."""
    switch = stored.switch_back(access.host, view)
    if not (switch and switch.old):
        return None
    server = access.host.components[APISERVER]
    works = not health.error_of(access, server)
    try:
        unreadable = stored.hidden_data(access, switch)
        if unreadable or not switch.drops_writer or not server.process():
            return unreadable
        log.debug("stopping %s, which writes with a key that the undo drops, and reading etcd again", APISERVER)
        stop_api()
        return stored.hidden_data(access, switch)
    except stored.Unknown as error:
        log.debug("the keys of the stored data are unknown (API server healthy: %s): %s", works, error)
        return f"it might lose a key that it has written with: {error}" if works else None


def _list_names(resource: str, limit: int | None, api: Api) -> None:
    name, _, group = resource.partition(".")
    if not group:
        api.names(f"/api/v1/{name}", limit)
        return
    version = (api.get(f"/apis/{group}") or {}).get("preferredVersion", {}).get("groupVersion")
    if version:
        api.names(f"/apis/{version}/{name}", limit)


def _write_secret(peers: Sequence[Api], api: Api) -> None:
    """Write a Secret through `api`, read it through each peer, and delete it. No other smoke test stores anything."""
    try:
        api.ask("POST", _SECRETS, {"metadata": {"name": NAME}}, also=(409,))
        run_on_ready(lambda peer: peer.ask("GET", f"{_SECRETS}/{NAME}"), peers)
    finally:
        api.ask("DELETE", f"{_SECRETS}/{NAME}", also=(404,))
