"""Refuse clients' new connections to a server's addresses for a while.

An API server listens seconds before it is ready, and until then answers 401 and 403. A balancer with no check of
/readyz passes those on to its clients, but takes a refused connection to another server.
"""

from __future__ import annotations

import contextlib
import ipaddress
import re
from typing import Callable, Collection, Iterator, Sequence

from .. import clock
from ..config.urls import Endpoint, ip_or_none
from . import processes

_TABLE = "inet day2_fence"
# The kernel opens the port by itself this long after we have died.
_SECONDS = 15
_REJECT = "tcp dport @ports tcp flags & (syn | ack) == syn reject with tcp reset"
IPVS_SERVICES = "/proc/net/ip_vs"


@contextlib.contextmanager
def around(listeners: Sequence[Endpoint], users: Collection[int], on_failure: Callable[[str], None]) -> Iterator[None]:
    """Close these while the block runs. A balancer that has the same port on another address stays open.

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
    status, said = _nft(
        f"add table {_TABLE}; delete table {_TABLE}; add table {_TABLE};"
        f" add set {_TABLE} ports {{ type inet_service; flags timeout; }};{chains} {renewal}"
    )
    if status:
        on_failure(said.strip().partition("\n")[0])
        yield
        return
    try:
        with clock.every(_SECONDS / 3, lambda: _nft(renewal)):
            yield
    finally:
        _nft(f"delete table {_TABLE}")


def _destinations(listeners: Sequence[Endpoint]) -> list[str]:
    """A match for each address. A wildcard has them all, in both families, and so needs none."""
    # A flag such as $(POD_IP) is an address only in the running process.
    found = [address for each in listeners for address in [ip_or_none(each.host or "::")] if address]
    if not found or any(each.is_unspecified for each in found):
        return [""]
    return sorted(set(map(_destination, found)))


def _destination(address: ipaddress.IPv4Address | ipaddress.IPv6Address) -> str:
    address = getattr(address, "ipv4_mapped", None) or address
    return f"{'ip' if address.version == 4 else 'ip6'} daddr {address}"


def _balanced_by_kernel(ports: Sequence[int]) -> Iterator[ipaddress.IPv4Address | ipaddress.IPv6Address]:
    """IPVS's virtual addresses with these ports. It takes their packets before a wildcard's socket could."""
    services = re.findall(r"(?m)^TCP +(?:([0-9A-F]{8})|\[(\S+)\]):([0-9A-F]{4}) ", processes.read(IPVS_SERVICES))
    for ipv4, ipv6, port in services:
        if int(port, 16) in ports:
            yield ipaddress.IPv4Address(int(ipv4, 16)) if ipv4 else ipaddress.IPv6Address(ipv6)


def _nft(commands: str) -> tuple[int, str]:
    """They take effect together, or not at all."""
    return processes.output(["nft", commands])
