"""Prove that a kubelet with a new configuration reports, keeps its node Ready, and leaves its pods running."""

from __future__ import annotations

import logging
from datetime import datetime, timedelta, timezone
from typing import Iterator

from ... import clock, progress
from ...checks.proof import failure
from ...cluster.access import Access
from ...config.components import KUBELET
from ...config.durations import iso, utc_now
from ...config.kubelet import need_drain
from ...config.pods import has_ended, is_leaving, is_static, label
from ...errors import Day2Error
from ...records import Json
from .node_pods import NodePods

log = logging.getLogger(__name__)

# The API shows a pod that a new kubelet has rejected after 4 to 6 s, and the kubelet looks for evictions every 10 s.
WATCH_SECONDS = 15
# A container that has crashed within this time may do so again by itself.
STABLE = timedelta(minutes=15)
_PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure")
# The reasons for a pod's disruption that lie with its node.
_BY_THE_NODE = ("TerminationByKubelet", "DeletionByTaintManager", "DeletionByPodGC")


class NodeProof:
    """Notes the node and its pods before the turn's first write, to compare them after the restart.

    All requests use the node's own credentials, so a worker can make them too.
    """

    def __init__(self, access: Access) -> None:
        self._host, self._unproved = access.host, ""
        self._before, self._stable_since = self._host.components[KUBELET], iso(utc_now() - STABLE)
        # By uid, the pods that someone else has deleted meanwhile, or that have finished and gone.
        self._excused: set[str] = set()
        try:
            self._api = NodePods(access)
            self._conditions, self._version = self._node_conditions(), self._api.version()
            present = (pod for pod in self._api.all() if not has_ended(pod) and not is_leaving(pod))
            self._pods = {pod["metadata"]["uid"]: pod for pod in present}
        except Day2Error as error:
            log.debug("the node and its pods are unknown before the turn: %s", error)
            self._unproved = f"{self._host.name}'s Ready and its pods are not proved. Before its turn, {error}."

    def require(self, timeout: float) -> list[str]:
        """Watch the node and its pods, and raise at the first harm. Return warnings."""
        if self._unproved:
            return [self._unproved]
        clock.until(self._has_reported, timeout, 0.5)
        error = self._report_error() or self._watch() or self._report_error()
        if error:
            text = f"With its new configuration, the kubelet on {self._host.name} runs, but {error}"
            raise failure(self._host.components[KUBELET], text)
        return []

    def _node_conditions(self) -> dict[str, Json]:
        return {each["type"]: each for each in self._api.node().get("status", {}).get("conditions", [])}

    def _was_true(self, condition: str) -> bool:
        return bool(self._conditions.get(condition, {}).get("status") == "True")

    def _has_reported(self) -> bool:
        error = self._report_error()
        if error:
            progress.waiting_for(f"the kubelet to report its node: {error}")
        return not error

    def _report_error(self) -> str:
        """Say why the new kubelet has not reported, or why its node has left Ready. Return "" if all is well."""
        process = self._host.components[KUBELET].process()
        try:
            ready = self._node_conditions().get("Ready", {})
        except Day2Error as error:
            return str(error)
        started = iso(datetime.fromtimestamp(process.started, timezone.utc)) if process else ""
        if not process or ready.get("lastHeartbeatTime", "") < started:
            return "it does not report to the API"
        has_left = self._was_true("Ready") and ready["status"] != "True"
        return f"its node is not Ready ({ready.get('message')})" if has_left else ""

    def _watch(self) -> str:
        """Return the first harm that shows. The API may fail in between, but the last request must succeed."""
        deadline = clock.now() + (WATCH_SECONDS if self._pods else 0)
        progress.waiting_for(f"the node's {len(self._pods)} pods to stay up under the new kubelet")
        while True:
            is_last = clock.now() >= deadline
            try:
                harm = self._harm()
            except Day2Error as error:
                log.debug("the pods cannot be seen: %s", error)
                harm = f"its pods cannot be seen: {error}" if is_last else ""
            if harm or is_last:
                return harm
            clock.sleep(1)

    def _harm(self) -> str:
        harmed = list(self._harmed_pods())
        if harmed:
            return f"{', '.join(harmed)}. No undo brings a pod back: make anew those that have no controller"
        now = self._node_conditions()
        pressures = [
            name for name in _PRESSURES if now.get(name, {}).get("status") == "True" and not self._was_true(name)
        ]
        return f"its node has {', '.join(pressures)}, so pods will be evicted" if pressures else ""

    def _harmed_pods(self) -> Iterator[str]:
        """Describe each pod that has ended or restarted.

        A new version, or a change that needs a drain, may restart it."""
        now = self._host.components[KUBELET]
        may_restart = now.has_new_program(self._before) or need_drain(self._before.settings, now.settings)
        present = {pod["metadata"]["uid"]: pod for pod in self._api.all()}
        for uid, before in self._pods.items():
            pod = present.get(uid)
            if uid in self._excused or (not pod and is_static(before)):
                continue
            if not pod:
                yield from self._vanished(before)
            elif _ended_by_node(pod):
                yield f"it has ended the pod {label(pod)} ({_ended_by_node(pod)})"
            elif is_leaving(pod):
                self._excused.add(uid)
            elif not may_restart and self._is_steady(before) and _restarts(pod) > _restarts(before):
                yield f"the pod {label(pod)} has restarted"

    def _vanished(self, pod: Json) -> Iterator[str]:
        """Describe a pod that is gone, unless the API shows a harmless cause. A failed pod may be deleted at once."""
        uid = pod["metadata"]["uid"]
        try:
            states = [each for each in self._api.states_since(self._version) if each["metadata"]["uid"] == uid]
        except Day2Error as error:
            yield f"the pod {label(pod)} has vanished, and {error}"
            return
        cause = next(filter(None, map(_ended_by_node, states)), "")
        if cause:
            yield f"it has ended the pod {label(pod)} ({cause})"
        elif any(is_leaving(each) or has_ended(each) for each in states):
            self._excused.add(uid)
        else:
            yield f"the pod {label(pod)} has vanished"

    def _is_steady(self, pod: Json) -> bool:
        """Return whether a restart of this pod would mean anything. The turn's own proofs judge the static pods."""
        containers = pod["status"].get("containerStatuses", [])
        ends = (each.get("lastState", {}).get("terminated", {}).get("finishedAt") or "" for each in containers)
        is_service = pod["status"].get("phase") == "Running" and pod["spec"]["restartPolicy"] == "Always"
        return is_service and not is_static(pod) and max(ends, default="") < self._stable_since


def _ended_by_node(pod: Json) -> str:
    """Return why the kubelet or the node's state has ended a pod. A pod that fails by itself has no reason."""
    status = pod["status"]
    if status.get("phase") == "Failed" and status.get("reason") not in (None, "", "DeadlineExceeded"):
        return str(status["reason"])
    disruptions = (each for each in status.get("conditions", []) if each["type"] == "DisruptionTarget")
    return next((each["reason"] for each in disruptions if each.get("reason") in _BY_THE_NODE), "")


def _restarts(pod: Json) -> int:
    return sum(each["restartCount"] for each in pod["status"].get("containerStatuses", []))
