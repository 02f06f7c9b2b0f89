"""Refuse other hosts' new connections to a port for a while.

An API server listens seconds before it is ready, and until then answers 401 and 403. A balancer with no check of
/readyz passes those on to its clients, but takes a refused connection to another server.
"""

from __future__ import annotations

import contextlib
from typing import Callable, Iterator

from .. import clock
from . import processes

_TABLE = "inet day2_fence"
# The kernel opens the port by itself this long after we have died.
_SECONDS = 15


@contextlib.contextmanager
def around(port: int, on_failure: Callable[[str], None]) -> Iterator[None]:
    renewal = f"flush set {_TABLE} ports; add element {_TABLE} ports {{ {port} timeout {_SECONDS}s }}"
    rule = "iif != lo tcp dport @ports tcp flags & (syn | ack) == syn reject with tcp reset"
    status, said = _nft(
        f"add table {_TABLE}; delete table {_TABLE}; add table {_TABLE};"
        f" add set {_TABLE} ports {{ type inet_service; flags timeout; }};"
        f" add chain {_TABLE} input {{ type filter hook input priority 0; }}; add rule {_TABLE} input {rule}; {renewal}"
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


def _nft(commands: str) -> tuple[int, str]:
    """They take effect together, or not at all."""
    return processes.output(["nft", commands])
