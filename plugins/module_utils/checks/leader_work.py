"""Give the leading scheduler or controller-manager an object to act on. Either can be healthy, lead, and do nothing.

Each host's objects have a fixed name, so that its next turn can delete what a killed one has left.
"""

from __future__ import annotations

from typing import Callable, NamedTuple

from .. import clock, progress
from ..clients.kube import Api
from ..config.components import CONTROLLER_MANAGER, SCHEDULER
from ..errors import Day2Error
from ..records import Json
from .smoke_requests import NAME, POD_SPEC, Inconclusive

# Since no node can ever have this name, the pod needs no image, and an autoscaler finds no node worth adding.
_NO_NODE = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [f"{NAME}.invalid"]}]}
_PINNED = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [_NO_NODE]}}}
_LABELS = {"day2.kubeadm/smoke-test": "replicaset"}


class Work(NamedTuple):
    """The smoke test of one component."""

    name: str
    # What is true of the component if the test passes.
    claim: str
    # Where the object is created, and its spec.
    collection: str
    spec: Json
    # Whether the object's status shows that the component has acted.
    is_done: Callable[[Json], bool]
    # How long a new leader may take. A controller-manager fills its caches only once it leads.
    seconds: float

    def error(self, api: Api, node: str, seconds: float) -> str:
        """Create the object, and return "" once it is acted on, or else why it is not. The caller must delete it.

        Raise `Inconclusive` if the API server does not take or show the object.
        """
        progress.waiting_for(f"the smoke test {self.name} to pass")
        try:
            self.delete(api, node)
            api.ask("POST", self.collection, {"metadata": {"name": _name(node)}, "spec": self.spec})
            if clock.until(lambda: self.is_done(api.ask("GET", self._path(node)).json.get("status", {})), seconds):
                return ""
        except Day2Error as error:
            raise Inconclusive(str(error)) from None
        return f"nothing has acted on {self._path(node)} in {seconds:.0f}s"

    def delete(self, api: Api, node: str) -> None:
        if api.get(self._path(node)):
            api.ask("DELETE", f"{self._path(node)}?gracePeriodSeconds=0", also=(404,))

    def _path(self, node: str) -> str:
        return f"{self.collection}/{_name(node)}"


def _name(node: str) -> str:
    return f"{NAME}-{node[:200].rstrip('.-')}"


def _is_taken_up(status: Json) -> bool:
    """The API server itself sets the condition of a pod to which a webhook has added a scheduling gate."""
    conditions = status.get("conditions") or []
    return any(each["type"] == "PodScheduled" and each.get("reason") != "SchedulingGated" for each in conditions)


WORK = {
    CONTROLLER_MANAGER: Work(
        "observe-replicaset",
        "it acts on a new ReplicaSet",
        "/apis/apps/v1/namespaces/kube-system/replicasets",
        {
            "replicas": 0,
            "selector": {"matchLabels": _LABELS},
            "template": {"metadata": {"labels": _LABELS}, "spec": POD_SPEC},
        },
        lambda status: bool(status.get("observedGeneration")),
        60,
    ),
    SCHEDULER: Work(
        "schedule-pod",
        "it takes up a pod for default-scheduler",
        "/api/v1/namespaces/kube-system/pods",
        {**POD_SPEC, "affinity": _PINNED},
        _is_taken_up,
        30,
    ),
}
