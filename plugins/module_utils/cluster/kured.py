"""Read and take the lock of kured, the reboot daemon. That lock is an annotation on its DaemonSet."""

from __future__ import annotations

import json
import logging
from datetime import datetime, timedelta
from typing import Iterator

from ..clients.kube import METADATA, Api, flags_of
from ..config.args import last, number
from ..config.durations import iso, utc_now
from ..errors import Day2Error
from ..records import Json

log = logging.getLogger(__name__)

_LOCK, _US = "weave.works/kured-node-lock", "day2.kubeadm"
# kured's manual has operators pause it with a lock in this name. No host is away then.
_PAUSED = "manual"
# After a run that has stopped with a host away, kured waits this long.
_OUR_TTL = timedelta(hours=24)


def holders(api: Api) -> list[str]:
    """Return the nodes that kured is rebooting."""
    return [node for daemon in _daemon_sets(api) for node in _rebooting(daemon)]


def refusal_reason(nodes: list[str]) -> str:
    return (
        f"kured holds its lock for {', '.join(nodes)}, which it drains and reboots. Let it finish. If that node is gone"
        f" for good, remove the annotation {_LOCK} from kured's DaemonSet"
    )


def take(api: Api) -> None:
    """Keep kured from rebooting any host. Raise if it is rebooting one."""

    def edit(daemon: Json) -> bool:
        if _rebooting(daemon):
            raise Day2Error(refusal_reason(_rebooting(daemon)))
        if _PAUSED in _names(daemon):
            return False
        ours = {"nodeID": _US, "created": iso(utc_now()), "TTL": int(_OUR_TTL.total_seconds()) * 10**9}
        places = number(last(flags_of(daemon["spec"]["template"]), "concurrency", "1")) or 1
        # With --concurrency, kured reads the list instead, and goes on while that has a free place.
        lock = {**ours, "maxOwners": places, "locks": [ours] * places}
        daemon["metadata"].setdefault("annotations", {})[_LOCK] = json.dumps(lock)
        return True

    for daemon in _daemon_sets(api):
        api.update(_path(daemon), edit)


def release(api: Api) -> bool:
    """Free kured's lock if we hold it, and say whether we did."""

    def edit(daemon: Json) -> bool:
        return _names(daemon) == [_US] and bool(daemon["metadata"]["annotations"].pop(_LOCK))

    released = [api.update(_path(daemon), edit) for daemon in _daemon_sets(api)]
    return any(released)


def is_installed(api: Api) -> bool:
    return any(_daemon_sets(api))


def is_ours(api: Api) -> bool:
    return any(_US in _names(daemon) for daemon in _daemon_sets(api))


def _daemon_sets(api: Api) -> Iterator[Json]:
    for daemon in api.pages("/apis/apps/v1/daemonsets", METADATA):
        metadata = daemon["metadata"]
        names = (metadata["name"], metadata.get("labels", {}).get("app.kubernetes.io/name"))
        if "kured" in names or _LOCK in metadata.get("annotations", {}):
            yield daemon


def _rebooting(daemon: Json) -> list[str]:
    return [name for name in _names(daemon) if name not in (_US, _PAUSED)]


def _names(daemon: Json) -> list[str]:
    """Return who holds the lock. A lock that cannot be read counts as held."""
    try:
        lock = json.loads(daemon["metadata"].get("annotations", {}).get(_LOCK) or "{}")
        entries = [each for each in (lock, *(lock.get("locks") or [])) if each.get("nodeID") and not _has_expired(each)]
    except (ValueError, AttributeError, TypeError) as error:
        log.debug("kured's lock cannot be read: %s", error)
        return ["an unknown node"]
    return list(dict.fromkeys(str(each["nodeID"]) for each in entries))


def _has_expired(entry: Json) -> bool:
    if not entry.get("TTL"):
        return False
    created = datetime.fromisoformat(f"{entry.get('created', '')[:19]}+00:00")
    return (utc_now() - created).total_seconds() > entry["TTL"] / 10**9


def _path(daemon: Json) -> str:
    return "/apis/apps/v1/namespaces/{namespace}/daemonsets/{name}".format(**daemon["metadata"])
