"""Read a node and its pods from the API, with its own kubelet's credentials."""

from __future__ import annotations

import json
from urllib.parse import quote

from ...cluster.access import Access
from ...errors import Day2Error
from ...records import Json


class NodePods:
    def __init__(self, access: Access) -> None:
        self._api, self._name = access.as_node()
        self._pods = f"/api/v1/pods?fieldSelector=spec.nodeName%3D{self._name}"

    def node(self) -> Json:
        found = self._api.get(f"/api/v1/nodes/{self._name}")
        if not found:
            raise Day2Error(f"the API has no node {self._name}")
        return found

    def all(self) -> list[Json]:
        return self._api.items(self._pods)

    def version(self) -> str:
        """Return the pod list's present resourceVersion, for `states_since`."""
        listed = self._api.ask("GET", f"{self._pods}&limit=1").json
        return str(listed.get("metadata", {}).get("resourceVersion", ""))

    def states_since(self, version: str) -> list[Json]:
        """Return every state that a pod has had since then, oldest first. A deleted pod's last one is among them."""
        body = self._api.ask("GET", f"{self._pods}&watch=1&timeoutSeconds=1&resourceVersion={quote(version)}").body
        try:
            events = [json.loads(line) for line in body.splitlines() if line.strip()]
        except ValueError:
            raise Day2Error("the API's answer to a watch cannot be read") from None
        return [each["object"] for each in events if each.get("type") in ("ADDED", "MODIFIED", "DELETED")]
