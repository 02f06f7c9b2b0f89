"""A kubelet with a new configuration must report, keep its node Ready, and leave its pods running."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone
from typing import Iterator

from .. import clock
from ..config.components import KUBELET
from ..config.durations import iso, utc_now
from ..config.kubelet import need_drain
from ..errors import Day2Error
from ..node.host import Host
from ..records import Json
from .access import Access
from .proof import failure

# It admits its pods anew when it starts, and then reports on them.
SETTLES = 3
# A container that has crashed within this time may do so again by itself.
STABLE = timedelta(minutes=15)


def require_no_drain(host: Host, view: Host) -> None:
    fields = need_drain(host.components[KUBELET].settings, view.components[KUBELET].settings)
    if fields:
        raise Day2Error(
            f"Not changing the kubelet on {host.name}: a change of {', '.join(fields)} needs a node without pods. Drain"
            " it in day2_before_turn, and uncordon it in day2_after_turn"
        )


class NodeProof:
    """Made before the turn's first write. It asks as the node itself, so a worker can do it too."""

    def __init__(self, access: Access) -> None:
        self._host, self._unproved = access.host, ""
        self._settings = self._host.components[KUBELET].settings
        try:
            self._api, self._name = access.as_node()
            self._was_ready, self._pods = self._ready().get("status") == "True", dict(self._lasting_pods())
        except Day2Error as error:
            self._unproved = f"{self._host.name}'s Ready and its pods are not proved. Before its turn, {error}."

    def require(self, timeout: float) -> list[str]:
        """Returns warnings."""
        if self._unproved:
            return [self._unproved]
        kubelet = self._host.components[KUBELET]
        if clock.until(lambda: not self._silence(), timeout, 0.5):
            clock.sleep(SETTLES)
        trouble = self._silence() or ", ".join(self._casualties())
        if trouble:
            raise failure(kubelet, f"With its new configuration, the kubelet on {self._host.name} runs, but {trouble}")
        return []

    def _ready(self) -> Json:
        conditions = (self._api.get(f"/api/v1/nodes/{self._name}") or {}).get("status", {}).get("conditions", [])
        return next((each for each in conditions if each["type"] == "Ready"), {})

    def _silence(self) -> str:
        process = self._host.components[KUBELET].process()
        try:
            ready = self._ready()
        except Day2Error as error:
            return str(error)
        if not process or ready.get("lastHeartbeatTime", "") < iso(
            datetime.fromtimestamp(process.started, timezone.utc)
        ):
            return "it does not report to the API"
        return (
            f"its node is not Ready ({ready.get('message')})" if self._was_ready and ready["status"] != "True" else ""
        )

    def _all_pods(self) -> list[Json]:
        return self._api.items(f"/api/v1/pods?fieldSelector=spec.nodeName%3D{self._name}")

    def _lasting_pods(self) -> Iterator[tuple[str, int | None]]:
        """Each with its restarts, if those mean anything. The turn's own proofs judge the static pods."""
        since = iso(utc_now() - STABLE)
        for pod in self._all_pods():
            is_static = "kubernetes.io/config.mirror" in pod["metadata"].get("annotations", {})
            if pod["status"].get("phase") == "Running" and pod["spec"]["restartPolicy"] == "Always" and not is_static:
                containers = pod["status"].get("containerStatuses", [])
                ends = (each.get("lastState", {}).get("terminated", {}).get("finishedAt") or "" for each in containers)
                yield pod["metadata"]["uid"], _restarts(pod) if max(ends, default="") < since else None

    def _casualties(self) -> Iterator[str]:
        """After a change that needs a drain, the pods that a drain leaves do restart."""
        may_restart = need_drain(self._settings, self._host.components[KUBELET].settings)
        for pod in self._all_pods():
            about, status = pod["metadata"], pod["status"]
            name, before = f"{about['namespace']}/{about['name']}", self._pods.get(about["uid"])
            if about["uid"] in self._pods and status.get("phase") == "Failed" and status.get("reason"):
                yield f"it has ended the pod {name} ({status['reason']})"
            elif before is not None and _restarts(pod) > before and not may_restart:
                yield f"the pod {name} has restarted"


def _restarts(pod: Json) -> int:
    return sum(each["restartCount"] for each in pod["status"].get("containerStatuses", []))
