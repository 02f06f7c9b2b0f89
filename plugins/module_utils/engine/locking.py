"""The locks that keep two runs apart."""

from __future__ import annotations

import contextlib
import logging
from typing import ContextManager, Iterator

from .. import progress
from ..clients.etcd import Etcd
from ..clients.lock import ClusterLock
from ..cluster.access import Access
from ..errors import Day2Error
from .rollout_options import RolloutOptions

log = logging.getLogger(__name__)


def cluster_lock(options: RolloutOptions, access: Access, run: str, etcd: Etcd | None = None) -> ClusterLock:
    """Return the cluster's lock, not yet taken, in the given `etcd` or else in the one that this host knows."""
    etcd = etcd or access.etcd_for_locks()
    if etcd:
        # The lock must be kept alive through the other members while this one is down.
        try:
            etcd.members()
        except Day2Error as error:
            log.debug("the lock knows only the configured members, since they cannot be listed: %s", error)
    return ClusterLock(etcd, f"{options.host.name} (run {run})", 4 * options.seconds("timeout"))


def on_this_host(options: RolloutOptions) -> ContextManager[None]:
    """Hold the host's lock."""
    progress.waiting_for("this host's lock")
    return options.host.state.locked(4 * options.seconds("timeout"))


@contextlib.contextmanager
def exclusively(options: RolloutOptions, access: Access, etcd: Etcd | None = None) -> Iterator[ClusterLock]:
    """Hold the host's and the cluster's lock, for work that is no turn.

    If etcd cannot hold the cluster's lock, the work goes on: no turn can take the lock either.
    """
    with on_this_host(options):
        lock = cluster_lock(options, access, options.run, etcd)
        with lock.kept_alive():
            progress.waiting_for("the cluster's lock")
            lock.take()
            yield lock
