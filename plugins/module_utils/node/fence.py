"""Refuse clients' new connections to a server's addresses for a while.

An API server listens seconds before it is ready, and until then answers 401 and 403. A balancer with no check of
/readyz passes those on to its clients, but takes a refused connection to another server.
"""

from __future__ import annotations

import contextlib
import ipaddress
import logging
import re
from typing import Callable, Collection, Iterator, Sequence

from .. import clock, progress
from ..config.urls import Endpoint, ip_or_none
from . import processes

log = logging.getLogger(__name__)

_TABLE = "inet day2_fence"
# The kernel opens the port by itself this long after we have died.
_SECONDS = 15
_REJECT = "tcp dport @ports tcp flags & (syn | ack) == syn reject with tcp reset"
IPVS_SERVICES = "/proc/net/ip_vs"


@contextlib.contextmanager
def around(listeners: Sequence[Endpoint], users: Collection[int], on_failure: Callable[[str], None]) -> Iterator[None]:
    """Fence these listeners while the block runs. The same port on another address, a balancer's, stays open.

    From this host, the server's own `users` get through, since it needs itself to start. So does root: that is the
    kubelet, and our proof. A balancer drops root's rights.
    """
    others = " ".join(f"meta skuid != {uid}" for uid in sorted({0, *users}))
    ports = sorted({each.port for each in listeners})
    elements = ", ".join(f"{port} timeout {_SECONDS}s" for port in ports)
    renewal = f"flush set {_TABLE} ports; add element {_TABLE} ports {{ {elements} }}"
    rules = [f"{_destination(address)} accept" for address in _balanced_by_kernel(ports)]
    chains = "".join(
        f" add chain {_TABLE} {hook} {{ type filter hook {hook} priority 0; }};"
        + "".join(f" add rule {_TABLE} {hook} {rule};" for rule in rules)
        + "".join(f" add rule {_TABLE} {hook} {clients} {own} {_REJECT};" for own in _destinations(listeners))
        for hook, clients in (("input", "iif != lo"), ("output", f"oif lo {others}"))
    )
    log.debug("fencing %s", ", ".join(map(str, listeners)), extra=progress.CHANGE)
    status, printed = _nft(
        f"add table {_TABLE}; delete table {_TABLE}; add table {_TABLE};"
        f" add set {_TABLE} ports {{ type inet_service; flags timeout; }};{chains} {renewal}"
    )
    if status:
        log.debug("no fence: %s", printed.strip())
        on_failure(printed.strip().partition("\n")[0])
        yield
        return
    try:
        with clock.every(_SECONDS / 3, lambda: _nft(renewal)):
            yield
    finally:
        log.debug("lifting the fence")
        _nft(f"delete table {_TABLE}")


def _destinations(listeners: Sequence[Endpoint]) -> list[str]:
    """Return an nft match for each address. A wildcard covers all of IPv4 and IPv6, and so needs none."""
    # A flag such as $(POD_IP) is an address only in the running process.
    found = list(filter(None, (ip_or_none(each.host or "::") for each in listeners)))
    if not found or any(each.is_unspecified for each in found):
        return [""]
    return sorted(set(map(_destination, found)))


def _destination(address: ipaddress.IPv4Address | ipaddress.IPv6Address) -> str:
    address = getattr(address, "ipv4_mapped", None) or address
    return f"{'ip' if address.version == 4 else 'ip6'} daddr {address}"


def _balanced_by_kernel(ports: Sequence[int]) -> Iterator[ipaddress.IPv4Address | ipaddress.IPv6Address]:
    """Yield IPVS's virtual addresses with these ports. IPVS takes their packets before a wildcard's socket could."""
    services = re.findall(r"(?m)^TCP +(?:([0-9A-F]{8})|\[(\S+)\]):([0-9A-F]{4}) ", processes.read(IPVS_SERVICES))
    for ipv4, ipv6, port in services:
        if int(port, 16) in ports:
            yield ipaddress.IPv4Address(int(ipv4, 16)) if ipv4 else ipaddress.IPv6Address(ipv6)


def _nft(commands: str) -> tuple[int, str]:
    """Run nft commands, which take effect together or not at all."""
    return processes.output(["nft", commands])
