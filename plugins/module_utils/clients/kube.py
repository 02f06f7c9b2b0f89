"""The Kubernetes API."""

from __future__ import annotations

import ssl
from typing import Any, Callable, Iterator
from urllib.parse import quote

from ..config.urls import Endpoint
from ..errors import Day2Error
from . import http

CONFIG_MAP = "/api/v1/namespaces/{}/configmaps/{}"
CLUSTER_INFO = CONFIG_MAP.format("kube-public", "cluster-info")
LEASE = "/apis/coordination.k8s.io/v1/namespaces/{}/leases/{}"


class Api:
    def __init__(self, server: Endpoint, context: ssl.SSLContext) -> None:
        self.server, self.context = server, context

    def trouble(self) -> http.Trouble | None:
        return http.trouble(self.server, "/readyz", self.context)

    def get(self, path: str) -> dict[str, Any] | None:
        reply = http.request(self.server, "GET", path, self.context)
        if reply.status not in (200, 404):
            raise Day2Error(f"{self.server}{path} answers {reply.summary}")
        return reply.json if reply.status == 200 else None

    def items(self, path: str) -> list[dict[str, Any]]:
        return list(self.pages(path))

    def pages(self, path: str) -> Iterator[dict[str, Any]]:
        """A list's items, fetched a few hundred at a time."""
        token = ""
        while True:
            page = self.get(f"{path}{'&' if '?' in path else '?'}limit=250&continue={quote(token)}") or {}
            yield from page.get("items") or []
            token = page.get("metadata", {}).get("continue")
            if not token:
                return

    def update(self, path: str, edit: Callable[[dict[str, Any]], bool]) -> bool:
        """Read, edit and write back. The server refuses if someone wrote in between, and then we start over."""
        for _ in range(20):
            found = self.get(path)
            if found is None or not edit(found):
                return False
            reply = http.request(self.server, "PUT", path, self.context, found, 15)
            if reply.status == 200:
                return True
            if reply.status != 409:
                raise Day2Error(f"{self.server}{path} answers {reply.summary}")
        raise Day2Error(f"{path} keeps being changed by someone else")
