"""Evict pods through the Eviction API, which holds each to its budget, and wait until they have gone."""

from __future__ import annotations

import logging
from typing import Sequence

from ... import clock, progress
from ...clients import http
from ...clients.kube import Api
from ...errors import Day2Error
from .forecast import Pod

log = logging.getLogger(__name__)


def evict_all(api: Api, pods: Sequence[Pod], timeout: float) -> None:
    """Raise if a pod is still there after `timeout` seconds. A refusal or a failed request is tried again till then."""
    deadline, evicted = clock.now() + timeout, {pod.uid for pod in pods if pod.is_leaving}

    def obstacle(pod: Pod) -> str:
        try:
            if pod.uid not in evicted:
                refusal = _evict(api, pod)
                if refusal:
                    return refusal
                evicted.add(pod.uid)
            return _why_still_there(api, pod)
        except Day2Error as error:
            return str(error)

    while True:
        obstacles = [(pod, text) for pod, text in zip(pods, http.in_parallel(obstacle, pods)) if text]
        if not obstacles:
            return
        pods, named = [pod for pod, _ in obstacles], [f"{pod.label}: {text}" for pod, text in obstacles]
        if clock.now() > deadline:
            more = f"; and {len(named) - 5} more" if len(named) > 5 else ""
            raise Day2Error(
                f"after {timeout:.0f}s, it still has {'; '.join(named[:5])}{more}. Repair that, or raise"
                " day2_drain_timeout"
            )
        progress.waiting_for(f"{len(pods)} pods to leave, such as {named[0]}")
        clock.sleep(0.5)


def _evict(api: Api, pod: Pod) -> str:
    """Return why the API refuses the eviction, or "". A StatefulSet's next pod has the same name, hence the uid."""
    namespace, _, name = pod.label.partition("/")
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"namespace": namespace, "name": name},
        "deleteOptions": {"preconditions": {"uid": pod.uid}},
    }
    log.debug("evicting %s", pod.label, extra=progress.CHANGE)
    reply = api.ask("POST", f"{pod.path}/eviction", eviction, 30, also=(404, 409, 429))
    if reply.status == 429:
        causes = (reply.json.get("details") or {}).get("causes") or []
        return next((str(each["message"]) for each in causes), reply.summary)
    return reply.summary if reply.status == 409 and _why_still_there(api, pod) else ""


def _why_still_there(api: Api, pod: Pod) -> str:
    metadata = (api.get(pod.path) or {}).get("metadata", {})
    if metadata.get("uid") != pod.uid:
        return ""
    finalizers = metadata.get("finalizers")
    return f"it is terminating{', with the finalizer ' + ', '.join(finalizers) if finalizers else ''}"
