"""Make clients for etcd and the API, from whatever valid credentials this host has."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import Sequence

from ..clients import http
from ..clients.etcd import Etcd, HttpUrls
from ..clients.kube import Api, address_of
from ..config.args import Flags, items, last
from ..config.components import APISERVER, ETCD, ETCD_EVENTS
from ..config.durations import utc_now
from ..config.listeners import http_listeners, secure_endpoint, urls
from ..config.urls import Endpoint, endpoint, like
from ..errors import Day2Error
from ..node.authorities import trusted_in
from ..node.certificate_location import CA, KUBELET_CLIENT
from ..node.certificate_status import CertificateStatus, Inspector
from ..node.component import Component
from ..node.host import Host
from ..pki.certificates import NODE, bundle, chain_to

log = logging.getLogger(__name__)

_FOR_API = ("admin.conf", "super-admin.conf", "apiserver-kubelet-client", "controller-manager.conf", "kubelet.conf")
_FOR_ETCD = ("etcd-healthcheck-client", "etcd-peer", "etcd-server", "apiserver-etcd-client")
_CONTROL_PLANE_NODES = "/api/v1/nodes?labelSelector=node-role.kubernetes.io%2F{}"


@dataclass(frozen=True)
class Inventory:
    """The hosts that the inventory has for etcd and for the control plane. Empty where it is not known."""

    etcd: Sequence[str] = ()
    control_plane: Sequence[str] = ()


class Access:
    def __init__(
        self,
        host: Host,
        *later: Host,
        hints: Sequence[str] = (),
        on_disk: Sequence[CertificateStatus] = (),
        inventory: Inventory | None = None,
    ) -> None:
        """Read the host's credentials. `later` are views with staged ones, which help where those on disk have expired.

        `hints` are the other control-plane hosts, for when the cluster cannot name them. `on_disk` saves reading
        the certificates again.
        """
        self.host, self._hints, self.inventory = host, hints, inventory or Inventory()
        # Why the cluster did not name its API servers when it was last asked.
        self.api_list_error = ""
        self.on_disk = on_disk or Inspector(host, utc_now()).all()
        others = (view for view in later if view is not host)
        self.statuses = [*self.on_disk, *(each for view in others for each in Inspector(view, utc_now()).all())]
        self._contexts: dict[tuple[str, ...], http.Tls | None] = {}

    def api(self, server: Endpoint | None = None) -> Api | None:
        """Return a client for the given API server, or else for the local one."""
        local = self.host.components.get(APISERVER)
        server = server or (secure_endpoint(APISERVER, local.flags).dialable if local else None)
        return self._api_at(server) if server else None

    def ready_api(self) -> Api:
        api = self.api()
        error = api.health_error() if api else "it has none"
        if not api or error:
            raise Day2Error(
                f"{self.host.name}'s API server cannot be used ({error}). Use another control-plane host.",
                unavailable=True,
            )
        return api

    def as_node(self) -> tuple[Api, str]:
        """Return a client with the kubelet's server and credentials, and the node's name."""
        own = next((each for each in self.statuses if each.location.name == KUBELET_CLIENT), None)
        if not (own and own.config and own.leaf):
            raise Day2Error("the kubelet has no client certificate")
        api = Api(endpoint(own.config.server), http.tls(bundle(own.server_cas), own.identity))
        return api, own.leaf.common_name[len(NODE) :]

    def control_plane_nodes(self) -> list[dict]:
        api = self._api_at(secure_endpoint(APISERVER, self.host.components[APISERVER].flags).dialable)
        return api.items(_CONTROL_PLANE_NODES.format("control-plane")) or api.items(
            _CONTROL_PLANE_NODES.format("master")
        )

    def other_api_servers(self) -> list[Endpoint]:
        """List the other API servers that the cluster knows, even if they are down, or else those of the inventory."""
        flags = self.host.components[APISERVER].flags
        own = secure_endpoint(APISERVER, flags)
        api, addresses = self._api_at(own.dialable), []
        self.api_list_error = ""
        try:
            nodes = self.control_plane_nodes()
            addresses = [address_of(node) for node in nodes if node["metadata"]["name"] != self.host.node_name]
            subsets = (api.get("/api/v1/namespaces/default/endpoints/kubernetes") or {}).get("subsets") or []
            addresses += [each["ip"] for subset in subsets for each in subset.get("addresses") or []]
        except Day2Error as error:
            log.debug("the cluster does not list its API servers: %s", error)
            self.api_list_error = str(error)
        mine = last(flags, "advertise-address")
        found = [own._replace(host=each) for each in dict.fromkeys(addresses) if each and each != mine]
        hinted = (like(own, hint) for hint in self._hints)
        return found or [each for each in hinted if each != own._replace(host=mine)]

    def etcd(self, name: str = ETCD) -> Etcd | None:
        """Return a client for that etcd cluster, as its local member knows it, or else as the API server does."""
        member, api = self.host.components.get(name), self.host.components.get(APISERVER)
        peers: list[Endpoint] = []
        http_urls = HttpUrls()
        if member:
            process = member.process()
            known = [member.flags, *([member.running_flags(process)] if process else [])]
            own = [url.dialable for flags in known for url in http_listeners(flags)]
            http_urls = _http_urls(known[-1])
            peers = [endpoint(each.partition("=")[2]) for each in items(member.flags, "initial-cluster")]
            peers += [url for url in urls(member.flags, "initial-advertise-peer-urls") if url not in peers]
            # kubeadm's initial-cluster names only the members that joined earlier.
            stacked = [endpoint(hint).host for hint in self._hints] if member.is_pod else []
            targets = [
                *own,
                *(own[0]._replace(host=each) for each in (*(peer.host for peer in peers), *stacked) if own),
            ]
        else:
            targets = [endpoint(url) for url in _servers_of(api, name)] if api else []
        context = self._context(_FOR_ETCD, member, "trusted-ca-file")
        if not targets or (targets[0].scheme == "https" and not context):
            return None
        peer_context = self._context(("etcd-peer", "etcd-server"), member, "peer-trusted-ca-file")
        return Etcd(list(dict.fromkeys(targets)), context or http.tls(), peers, peer_context, http_urls)

    def etcd_for_locks(self) -> Etcd | None:
        """Return a client for the main etcd cluster, or on a host that has only the events' member, for that one."""
        return self.etcd() or self.etcd(ETCD_EVENTS)

    @property
    def api_context(self) -> http.Tls:
        return self._context(_FOR_API) or http.tls()

    def _api_at(self, server: Endpoint) -> Api:
        return Api(server, self.api_context)

    def _context(self, jobs: tuple[str, ...], server: Component | None = None, flag: str = "") -> http.Tls | None:
        """Return a TLS context with the first usable certificate for these jobs.

        A certificate is preferred if the CAs in the `server`'s `flag` accept it.
        """
        key = (*jobs, server.name if server else "")
        if key not in self._contexts:
            cas = trusted_in(self.host, server.path(flag)) if server else []
            fitting = [each for job in jobs for each in self.statuses if each.location.job == job and each.identity]
            fitting.sort(
                key=lambda each: bool(server and each.location.used_by and server.name not in each.location.used_by)
            )
            fitting.sort(key=lambda each: bool(cas) and chain_to(each.chain[0], each.chain[1:], cas) is None)
            self._contexts[key] = self._context_of(fitting[0]) if fitting else None
        return self._contexts[key]

    def _context_of(self, client: CertificateStatus) -> http.Tls:
        """Return a TLS context that trusts all CAs of the client's families, since a server may have another CA."""
        related = [each for each in self.statuses if set(each.families) & set(client.families)]
        cas = [
            ca
            for each in related
            for ca in (each.chain if each.location.kind == CA else each.trusted + each.server_cas)
        ]
        # If a server's CA is nowhere on this host, its own certificate is trusted.
        cas += [
            each.chain[0]
            for each in related
            if each.issuers == [] and each.location.job in ("apiserver", "etcd-server")
        ]
        return http.tls(bundle(dict.fromkeys(cas)), client.identity)


def _http_urls(flags: Flags) -> HttpUrls:
    separate = urls(flags, "listen-client-http-urls")
    grpc_only = [each.dialable for name in ("advertise", "listen") for each in urls(flags, f"{name}-client-urls")]
    return HttpUrls(separate[0], grpc_only) if separate else HttpUrls()


def _servers_of(api: Component, cluster: str) -> list[str]:
    if cluster == ETCD:
        return items(api.flags, "etcd-servers")
    overrides = dict(each.partition("#")[::2] for each in items(api.flags, "etcd-servers-overrides"))
    return [url for url in overrides.get("/events", "").split(";") if url and url not in _servers_of(api, ETCD)]
