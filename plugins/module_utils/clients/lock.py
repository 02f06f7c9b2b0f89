"""The cluster-wide lock: a leased key in etcd, which expires when its holder stops renewing the lease."""

from __future__ import annotations

import base64
import contextlib
import json
import logging
import time
from typing import Any, Iterator

from .. import clock, progress
from ..errors import Day2Error, log_and_ignore
from .etcd import Etcd, Refused
from .http import Unreachable

log = logging.getLogger(__name__)

KEY = base64.b64encode(b"/day2/lock").decode()
TTL = 30
# While a host is away for its maintenance, this key names it. See cluster/absence.py.
AWAY = "/day2/away"


class ClusterLock:
    def __init__(self, etcd: Etcd | None, holder: str, patience: float) -> None:
        self._etcd, self._holder, self._timeout = etcd, holder, patience
        self._lease = ""
        # Why etcd cannot hold the lock, and whom we had to wait for.
        self.unavailable = "" if etcd else "this host has no valid credentials for etcd"
        self.waited_for = ""

    @contextlib.contextmanager
    def kept_alive(self) -> Iterator[ClusterLock]:
        """Renew the lock's lease while the block runs, and release the lock afterwards."""
        try:
            with clock.every(3, lambda: self._send("lease/keepalive")):
                yield self
        finally:
            self._release()

    def take(self) -> bool:
        """Take or keep the lock, waiting for any other holder. Return False if etcd cannot store a lock now."""
        if not self._etcd:
            return False
        deadline = clock.now() + self._timeout
        try:
            while True:
                other = self._attempt(self._etcd)
                if other is None:
                    log.debug("holding the cluster's lock as %s", self._holder)
                    self.unavailable = ""
                    return True
                self.waited_for = other
                if clock.now() > deadline:
                    raise Day2Error(
                        f"the cluster's lock is held by {other}. Let that run finish; if it has died, the lock expires"
                        f" within {TTL}s"
                    )
                progress.waiting_for(f"the cluster's lock, which is held by {other}")
                clock.sleep(1)
        except (Unreachable, Refused) as error:
            log.debug("etcd cannot hold the cluster's lock: %s", error)
            self.unavailable = str(error)
            return False

    def _attempt(self, etcd: Etcd) -> str | None:
        """Take the key if it is free, and return None if we hold it. Otherwise, describe its holder."""
        found = etcd.call_any("kv/range", {"key": KEY}).get("kvs")
        if found:
            return None if found[0].get("lease") == self._lease else _describe(found[0])
        self._release()
        self._lease = etcd.call_any("lease/grant", {"TTL": TTL})["ID"]
        value = base64.b64encode(json.dumps({"holder": self._holder, "since": time.time()}).encode()).decode()
        transaction = {
            "compare": [{"key": KEY, "target": "CREATE", "result": "EQUAL", "create_revision": 0}],
            "success": [{"request_put": {"key": KEY, "value": value, "lease": self._lease}}],
        }
        return None if etcd.call_any("kv/txn", transaction).get("succeeded") else self._attempt(etcd)

    def _release(self) -> None:
        self._send("lease/revoke")
        self._lease = ""

    def _send(self, path: str) -> None:
        if self._etcd and self._lease:
            with log_and_ignore(log, f"the lock's {path} failed", Unreachable, Refused):
                self._etcd.call_any(path, {"ID": self._lease}, 2)


def drop_if_older(etcd: Etcd, revision: int) -> None:
    """Delete the locks that were taken before this revision, such as those that came back with a restored snapshot."""
    for key in (KEY, base64.b64encode(AWAY.encode()).decode()):
        older = {"key": key, "target": "MOD", "result": "LESS", "mod_revision": revision}
        etcd.call_any("kv/txn", {"compare": [older], "success": [{"request_delete_range": {"key": key}}]})


def _describe(entry: dict[str, Any]) -> str:
    try:
        note = json.loads(base64.b64decode(entry["value"]))
        return f"{note['holder']}, which has had it for {time.time() - note['since']:.0f}s"
    except (ValueError, KeyError, TypeError):
        return "an unknown holder"
