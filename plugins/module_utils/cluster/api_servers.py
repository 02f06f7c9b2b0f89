"""Ask the API servers on other hosts whether they are ready."""

from __future__ import annotations

from ..clients import http
from ..clients.kube import Api
from ..config.urls import Endpoint, endpoint
from .access import Access


class OtherApiServers:
    """Once found, the list of servers is kept. Their health is asked afresh each time."""

    def __init__(self, access: Access) -> None:
        self.access = access
        self._endpoints: list[Endpoint] = []

    def errors(self) -> dict[str, str | None]:
        """Map each server's URL to why it is not ready, or to None if it is."""
        self._endpoints = self._endpoints or self.access.other_api_servers()
        clients = [api for api in map(self.access.api, self._endpoints) if api]
        return dict(zip(map(str, self._endpoints), http.in_parallel(lambda api: api.health_error(), clients)))

    def ready(self) -> list[Api]:
        """Return a client for each server that is ready."""
        ready = (self.access.api(endpoint(url)) for url, error in self.errors().items() if not error)
        return [api for api in ready if api]
