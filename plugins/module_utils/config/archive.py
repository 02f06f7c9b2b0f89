"""The layout of a backup's archive. docs/backup.md describes it."""

from __future__ import annotations

import hashlib
import json
import re
from typing import Any, Collection, Iterable, Mapping

from ..errors import Day2Error
from ..records import Json, fits

FORMAT = 1
# The index is the archive's last entry, since it lists the digests of all others.
INDEX = "index.json"
NAME = re.compile(r"(?P<cluster>[0-9a-f]{8})-(?P<time>[0-9]{8}T[0-9]{6})Z\.tar\.age")
# How far a restore takes the revision beyond any that a client may have seen.
BUMP_MARGIN = 10**9
# What a restore does to an object that only the archive has, that only the cluster has, and that differs.
BACK, LOST, CHANGED = "back", "lost", "changed"
# The file names of etcd's programs, on their way to a host that opens an archive and has none.
LENT_ETCD, LENT_ETCDUTL = "lent-etcd", "lent-etcdutl"
_BOLT_MAGIC = bytes.fromhex("edda0ced")
_MEMBER = {"name": str, "peer_urls": [str]}
_SHAPE = {
    "created": str,
    "cluster": str,
    "sha256": {"*": str},
    "etcd": {"*": {"revision": int, "size": int, "version?": (str, type(None)), "members?": [_MEMBER]}},
    "versions?": {"*": {"*": str}},
    "missing_keys?": [{"key": str, "count": int, "path": str, "value": str, "is_secret": bool}],
    "keys": {"encryption?": str, "signer?": str, "cas?": {"*": str}},
    "lacks": [str],
}


class SnapshotCheck:
    """Verifies an etcd snapshot chunk by chunk. A snapshot is a bolt database, followed by its own SHA-256."""

    def __init__(self) -> None:
        self._digest, self._head, self._tail, self.size = hashlib.sha256(), b"", b"", 0

    def add(self, chunk: bytes) -> bytes:
        self._head += chunk[: 20 - len(self._head)]
        data = memoryview(self._tail + chunk)
        self._digest.update(data[:-32])
        self._tail, self.size = bytes(data[-32:]), self.size + len(chunk)
        return chunk

    def digests(self, what: str) -> tuple[str, str]:
        """Return the digests of the database and of the whole file. Raise if the checksum does not match."""
        if not is_database(self._head) or self._tail != self._digest.digest():
            raise Day2Error(f"{what} is not a whole etcd snapshot: its checksum does not match. Take it again")
        whole = self._digest.copy()
        whole.update(self._tail)
        return self._digest.hexdigest(), whole.hexdigest()


def snapshot_name(cluster: str) -> str:
    return f"snapshots/{cluster}.db"


def file_name(host: str, path: str) -> str:
    return f"hosts/{host.replace('/', '_')}{path}"


def index_in(data: bytes | None) -> dict[str, Any]:
    """Parse and validate an archive's index."""
    try:
        index = json.loads(data or b"")
        version = index["format"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise Day2Error(f"it has no readable {INDEX}, so day2.kubeadm.backup did not make it") from None
    if version != FORMAT:
        raise Day2Error(f"it has format {version!s:.20}, from a newer release. Upgrade the collection")
    if not fits(index, _SHAPE) or not re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", index["created"]):
        raise Day2Error(f"its {INDEX} is damaged")
    return dict(index)


def is_restored(planned: Json, revision: int) -> bool:
    """Return whether a member's revision shows the bump that a restore has planned. No other data comes near it."""
    return bool(revision >= planned.get("revision", 0) + planned.get("bump", 0) - BUMP_MARGIN // 2)


def is_database(head: bytes) -> bool:
    return head[16:20] in (_BOLT_MAGIC, _BOLT_MAGIC[::-1])


def missing_key_text(missing: Json) -> str:
    return f"{missing['key']} (objects that need it: {missing['count']:,}, such as {missing['path']})"


def unreadable_text(path: str, host: str, lacking: str) -> str:
    return (
        f"The backup has failed: {path} lacks {lacking}. It displaces no whole archive. Do not restart an API server:"
        f" the encryption file on {host} must first hold every key that the data needs. Take a lost key from another"
        " control-plane host or an older archive, or delete the objects that need it. Then run day2.kubeadm.backup."
    )


def surplus(
    names: Iterable[str], newest: str, keep: int, gaps: Mapping[str, Collection[str]] | None = None
) -> list[str]:
    """List the archives to delete, of the same cluster as `newest`. `gaps` says what each archive lacks.

    An archive is deleted once `keep` newer ones each hold all that it holds. `newest` counts as newer even if a wrong
    clock has named it the oldest.
    """
    cluster = newest.partition("-")[0]
    older = sorted(name for name in names if NAME.fullmatch(name) and name.startswith(cluster) and name != newest)
    lacks = [set((gaps or {}).get(name, ())) for name in (*older, newest)]
    return [name for at, name in enumerate(older) if 0 < keep <= sum(each <= lacks[at] for each in lacks[at + 1 :])]
