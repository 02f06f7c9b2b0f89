"""The layout of a backup's archive. docs/backup.md describes it."""

from __future__ import annotations

import hashlib
import json
import re
from typing import Any, Iterable

from ..errors import Day2Error
from ..records import fits

FORMAT = 1
# It comes last, since it has the digests of all before it.
INDEX = "index.json"
NAME = re.compile(r"(?P<cluster>[0-9a-f]{8})-(?P<time>[0-9]{8}T[0-9]{6})Z\.tar\.age")
_BOLT_MAGIC = bytes.fromhex("edda0ced")
_SHAPE = {
    "created": str,
    "cluster": str,
    "sha256": {"*": str},
    "etcd": {"*": {"revision": int, "size": int}},
    "keys": {"encryption?": str, "signer?": str, "cas?": {"*": str}},
    "lacks": [str],
}


class SnapshotCheck:
    """A snapshot is a bolt database, followed by its own SHA-256."""

    def __init__(self) -> None:
        self._digest, self._head, self._tail, self.size = hashlib.sha256(), b"", b"", 0

    def add(self, chunk: bytes) -> bytes:
        self._head += chunk[: 20 - len(self._head)]
        data = memoryview(self._tail + chunk)
        self._digest.update(data[:-32])
        self._tail, self.size = bytes(data[-32:]), self.size + len(chunk)
        return chunk

    def digests(self, what: str) -> tuple[str, str]:
        """The database's, and the whole file's."""
        if self._head[16:] not in (_BOLT_MAGIC, _BOLT_MAGIC[::-1]) or self._tail != self._digest.digest():
            raise Day2Error(f"{what} is not a whole etcd snapshot: its checksum does not match. Take it again")
        whole = self._digest.copy()
        whole.update(self._tail)
        return self._digest.hexdigest(), whole.hexdigest()


def snapshot_name(cluster: str) -> str:
    return f"snapshots/{cluster}.db"


def file_name(host: str, path: str) -> str:
    return f"hosts/{host.replace('/', '_')}{path}"


def index_in(data: bytes | None) -> dict[str, Any]:
    try:
        index = json.loads(data or b"")
        version = index["format"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise Day2Error(f"it has no readable {INDEX}, so day2.kubeadm.backup did not make it") from None
    if version != FORMAT:
        raise Day2Error(f"it has format {version}, from a newer release. Upgrade the collection")
    if not fits(index, _SHAPE) or not re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", index["created"]):
        raise Day2Error(f"its {INDEX} is damaged")
    return dict(index)


def surplus(names: Iterable[str], newest: str, keep: int) -> list[str]:
    """Those of the newest one's cluster that are to go. It stays even if a wrong clock has named it the oldest."""
    cluster = newest.partition("-")[0]
    older = sorted(name for name in names if NAME.fullmatch(name) and name.startswith(cluster) and name != newest)
    return older[: max(0, len(older) + 1 - keep)] if keep else []
