"""The cluster-wide lock: a leased key in etcd, which goes when its holder stops renewing it."""

from __future__ import annotations

import base64
import contextlib
import json
import time
from typing import Any, Iterator

from .. import clock
from ..errors import Day2Error
from .etcd import Etcd, Refused
from .http import Unreachable

KEY = base64.b64encode(b"/day2/lock").decode()
TTL = 30


class ClusterLock:
    def __init__(self, etcd: Etcd | None, holder: str, patience: float) -> None:
        self._etcd, self._holder, self._patience = etcd, holder, patience
        self._lease = ""
        # Why etcd cannot hold the lock, and whom we had to wait for.
        self.unavailable = "" if etcd else "this host has no valid credentials for etcd"
        self.waited_for = ""

    @contextlib.contextmanager
    def kept_alive(self) -> Iterator[ClusterLock]:
        try:
            with clock.every(3, lambda: self._send("lease/keepalive")):
                yield self
        finally:
            self._release()

    def take(self) -> bool:
        """Make sure that we hold the lock, waiting for whoever does. False if etcd cannot hold one now."""
        if not self._etcd:
            return False
        deadline = clock.now() + self._patience
        try:
            while True:
                other = self._attempt(self._etcd)
                if other is None:
                    self.unavailable = ""
                    return True
                self.waited_for = other
                if clock.now() > deadline:
                    raise Day2Error(
                        f"the cluster's lock is held by {other}. Let that run finish; if it has died, the lock expires"
                        f" within {TTL}s"
                    )
                clock.sleep(1)
        except (Unreachable, Refused) as error:
            self.unavailable = str(error)
            return False

    def _attempt(self, etcd: Etcd) -> str | None:
        """Take the key if it is free. Otherwise, describe its holder."""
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
            with contextlib.suppress(Unreachable, Refused):
                self._etcd.call_any(path, {"ID": self._lease}, 2)


def drop_if_older(etcd: Etcd, revision: int) -> None:
    older = {"key": KEY, "target": "MOD", "result": "LESS", "mod_revision": revision}
    etcd.call_any("kv/txn", {"compare": [older], "success": [{"request_delete_range": {"key": KEY}}]})


def _describe(entry: dict[str, Any]) -> str:
    try:
        note = json.loads(base64.b64decode(entry["value"]))
        return f"{note['holder']}, which has had it for {time.time() - note['since']:.0f}s"
    except (ValueError, KeyError, TypeError):
        return "an unknown holder"
