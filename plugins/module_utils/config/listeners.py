"""Where a component listens, according to its flags."""

from __future__ import annotations

from ..errors import FormatError
from .args import Flags, items, last, number
from .components import APISERVER, CONTROLLER_MANAGER, ETCDS, SCHEDULER
from .urls import Endpoint, endpoint

PORTS = {APISERVER: 6443, CONTROLLER_MANAGER: 10257, SCHEDULER: 10259}
_ETCD_DEFAULTS = {"listen-client-urls": "http://localhost:2379", "listen-peer-urls": "http://localhost:2380"}


def urls(flags: Flags, name: str) -> list[Endpoint]:
    """Return the TCP endpoints in one of etcd's URL flags. Of a repeated flag, etcd uses the last."""
    given = items({name: [last(flags, name)]}, name) or _ETCD_DEFAULTS.get(name, "").split()
    return [endpoint(url) for url in given if not url.startswith("unix")]


def http_listeners(flags: Flags) -> list[Endpoint]:
    """Return the endpoints at which etcd serves its health and its JSON gateway."""
    return urls(flags, "listen-client-http-urls") or urls(flags, "listen-client-urls")


def secure_endpoint(component: str, flags: Flags) -> Endpoint:
    port = last(flags, "secure-port", str(PORTS[component]))
    if not 0 < (number(port) or 0) < 65536:
        raise FormatError(f"secure-port is {port!r}, which is not a port")
    return Endpoint("https", last(flags, "bind-address", "0.0.0.0"), int(port))


def probe_endpoint(component: str, flags: Flags) -> Endpoint | None:
    """Return the listener that the kubelet's probes must reach."""
    if component not in ETCDS:
        return secure_endpoint(component, flags)
    metrics = urls(flags, "listen-metrics-urls")
    return next((url for url in metrics if url.scheme == "http"), metrics[0] if metrics else None)


def listeners(component: str, flags: Flags) -> list[Endpoint]:
    if component not in ETCDS:
        return [secure_endpoint(component, flags)]
    return [url for kind in ("client", "client-http", "peer", "metrics") for url in urls(flags, f"listen-{kind}-urls")]
