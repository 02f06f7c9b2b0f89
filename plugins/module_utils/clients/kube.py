"""A client for the Kubernetes API."""

from __future__ import annotations

import itertools
import logging
from typing import Any, Callable, Collection, Iterator, Mapping
from urllib.parse import quote

from .. import progress
from ..config.args import Flags, parse_argv
from ..config.urls import Endpoint
from ..errors import Day2Error
from ..pki.certificates import NODE
from . import http

log = logging.getLogger(__name__)

CONFIG_MAP = "/api/v1/namespaces/{}/configmaps/{}"
CLUSTER_INFO = CONFIG_MAP.format("kube-public", "cluster-info")
LEASE = "/apis/coordination.k8s.io/v1/namespaces/{}/leases/{}"
NODES = "/api/v1/nodes"
KUBEADM_CONFIG = CONFIG_MAP.format("kube-system", "kubeadm-config")
REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
METADATA = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}


class Api:
    def __init__(self, server: Endpoint, context: http.Tls) -> None:
        self.server, self.context = server, context

    def anonymous(self) -> Api:
        """Return a client that trusts the same CAs, and has no credentials."""
        return Api(self.server, http.tls(self.context.credentials[0]))

    def health_error(self) -> http.ProbeFailure | None:
        return http.probe(self.server, "/readyz", self.context)

    def get(self, path: str, headers: Mapping[str, str] | None = None) -> dict[str, Any] | None:
        reply = self.ask("GET", path, headers=headers, also=(404,))
        return None if reply.status == 404 else reply.document(self.server)

    def ask(
        self,
        method: str,
        path: str,
        body: Any = None,
        timeout: float = http.TIMEOUT,
        headers: Mapping[str, str] | None = None,
        also: Collection[int] = (),
    ) -> http.Reply:
        """Send a request. Raise Day2Error unless its status is a success or is listed in `also`."""
        if method in ("PUT", "PATCH"):
            log.debug("updating %s", path.partition("?")[0], extra=progress.CHANGE)
        reply = http.request(self.server, method, path, self.context, body, timeout, headers)
        if not 200 <= reply.status < 300 and reply.status not in also:
            raise Day2Error(f"{self.server}{path.partition('?')[0]} answers {reply.summary}")
        return reply

    def samples(self, metric: str) -> list[str]:
        """Return the lines of the server's metrics that begin with this name."""
        with http.stream(self.server, "GET", "/metrics", self.context, None, 30) as response:
            if response.status != 200:
                raise Day2Error(f"/metrics answers {response.status}")
            return [line.decode() for line in response if line.startswith(metric.encode())]

    def names(self, path: str, most: int | None = None) -> list[str]:
        """Return the names of a list's objects, fetching only their metadata."""
        return [each["metadata"]["name"] for each in itertools.islice(self.pages(path, METADATA), most)]

    def mirror_pods(self, component: str) -> list[dict[str, Any]]:
        selector = f"tier%3Dcontrol-plane,component%3D{component}"
        return self.items(f"/api/v1/namespaces/kube-system/pods?labelSelector={selector}")

    def serving_requests(self) -> list[dict[str, Any]]:
        """Return the kubelets' requests for a serving certificate that are neither approved nor denied."""
        found = self.items(f"{REQUESTS}?fieldSelector=spec.signerName%3Dkubernetes.io%2Fkubelet-serving")
        return [each for each in found if not each.get("status", {}).get("conditions")]

    def items(self, path: str) -> list[dict[str, Any]]:
        return list(self.pages(path))

    def pages(self, path: str, headers: Mapping[str, str] | None = None, size: int = 250) -> Iterator[dict[str, Any]]:
        """Yield a list's items, a page at a time. After a compaction the server says 410, and where to continue."""
        token = ""
        while True:
            query = f"{'&' if '?' in path else '?'}limit={size}&continue={quote(token)}"
            reply = self.ask("GET", path + query, None, 30 if token else http.TIMEOUT, headers, also=(404, 410))
            page = reply.document(self.server) if reply.status == 200 else reply.json
            yield from page.get("items") or []
            token = page.get("metadata", {}).get("continue")
            if not token and reply.status == 410:
                raise Day2Error(f"{self.server}{path.partition('?')[0]} answers {reply.summary}")
            if not token:
                return

    def update(self, path: str, edit: Callable[[dict[str, Any]], bool]) -> bool:
        """Read an object, edit it and write it back, retrying on a conflict. Return whether it was written."""
        for _ in range(20):
            found = self.get(path)
            if found is None or not edit(found):
                return False
            if self.ask("PUT", path, found, 15, also=(409,)).status != 409:
                return True
        raise Day2Error(f"{path} keeps being changed by someone else")


def flags_of(pod: Mapping[str, Any]) -> Flags:
    container = pod["spec"]["containers"][0]
    return parse_argv([*container.get("command", []), *container.get("args", [])])


def requester(request: Mapping[str, Any]) -> str:
    """Return the node that made a certificate signing request, or else the user."""
    return str(request["spec"].get("username")).replace(NODE, "", 1)


def address_of(node: Mapping[str, Any]) -> str:
    addresses = node.get("status", {}).get("addresses") or []
    return next((each["address"] for each in addresses if each["type"] == "InternalIP"), "")


def kubelet_of(node: Mapping[str, Any]) -> Endpoint:
    port = node["status"].get("daemonEndpoints", {}).get("kubeletEndpoint", {}).get("Port") or 10250
    return Endpoint("https", address_of(node), port)
