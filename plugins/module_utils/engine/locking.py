"""The locks that keep two runs apart."""

from __future__ import annotations

import contextlib
from typing import Iterator

from ..clients.etcd import Etcd
from ..clients.lock import ClusterLock
from ..cluster.access import Access
from ..config.components import ETCDS
from ..errors import Day2Error
from .rollout_options import RolloutOptions


def cluster_lock(options: RolloutOptions, access: Access, run: str, etcd: Etcd | None = None) -> ClusterLock:
    """In the `etcd` that is given, or else in the one that this host knows."""
    etcd = etcd or access.etcd() or access.etcd(ETCDS[1])
    if etcd:
        # The lock must be kept alive through the other members while this one is down.
        with contextlib.suppress(Day2Error):
            etcd.members()
    return ClusterLock(etcd, f"{options.host.name} (run {run})", 4 * options.seconds("timeout"))


@contextlib.contextmanager
def exclusively(options: RolloutOptions, access: Access, etcd: Etcd | None = None) -> Iterator[ClusterLock]:
    """For work that is no turn. Where etcd cannot hold the lock, no turn can take it either."""
    with options.host.state.locked(4 * options.seconds("timeout")):
        lock = cluster_lock(options, access, options.run, etcd)
        with lock.kept_alive():
            lock.take()
            yield lock
