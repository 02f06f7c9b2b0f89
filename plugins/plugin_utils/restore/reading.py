"""Decrypt and verify an archive as a stream. Its snapshots reach the controller's disk only under keys of this run."""

from __future__ import annotations

import base64
import hashlib
import os
import shutil
from dataclasses import dataclass, field
from datetime import datetime
from typing import IO, Iterable

from ...module_utils.config import archive
from ...module_utils.config.components import ETCD, ETCDS
from ...module_utils.config.text import MAX_BYTES
from ...module_utils.errors import Day2Error
from ...module_utils.node import age
from ...module_utils.pki.envelope import sealed_stream
from ...module_utils.records import Json
from ..report.words import printable
from . import tar_stream

# The run's folder for the snapshots, which are sealed with keys of their own.
SNAPSHOTS = "snapshots"
_ALL_FILES = 16 * MAX_BYTES


@dataclass
class Opened:
    """A verified archive: its index, and all its files but the snapshots."""

    index: Json = field(default_factory=dict)
    # The digest of the index. It identifies the archive, since the index lists the digests of all other files.
    digest: str = ""
    files: dict[str, bytes] = field(default_factory=dict)
    # By etcd cluster: the key that encrypts its snapshot on the controller's disk.
    keys: dict[str, bytes] = field(default_factory=dict)


def open_archive(path: str, identity: str, folder: str) -> Opened:
    """Decrypt and verify an archive. Write each snapshot to `folder`, encrypted, under its cluster's name."""
    program = shutil.which("age")
    if not program:
        raise Day2Error("the controller lacks the program age. Install it")
    _require_age_file(path)
    opened = Opened()
    try:
        with age.decrypted(program, path, identity) as stream:
            digests = _unpack(stream, folder, opened)
    except Day2Error as error:
        is_key = "identit" in str(error)
        advice = "Check day2_backup_identity" if is_key else "It is damaged or cut short, so use another copy"
        raise Day2Error(f"{error}. {advice}") from None
    opened.index, opened.digest = archive.index_in(opened.files.get(archive.INDEX)), digests.pop(archive.INDEX)
    if not _is_valid_index(opened.index):
        raise Day2Error(f"its {archive.INDEX} is damaged. Use another archive")
    listed = opened.index["sha256"]
    wrong = [name for name in {**listed, **digests} if listed.get(name) != digests.get(name)]
    wrong += [archive.snapshot_name(name) for name in opened.index["etcd"] if name not in opened.keys]
    encryption_file = opened.index["keys"].get("encryption")
    if encryption_file and encryption_file not in opened.files:
        wrong.append(encryption_file)
    if wrong:
        raise Day2Error(f"{printable(wrong[0][-200:])} in it is not what its index says. Use another archive")
    return opened


def _require_age_file(path: str) -> None:
    """Raise unless the file begins like an age file. age would read a first line of any length, and quote it."""
    with open(path, "rb") as file:
        head = file.read(1 << 20)
    if archive.is_database(head):
        raise Day2Error(
            "it is a plain etcd snapshot, with no index or keys. Use an archive that day2.kubeadm.backup has made, or"
            " restore the snapshot with etcdutl"
        )
    if head and not age.has_header(head):
        raise Day2Error("it does not begin like an age file. It is no archive, or it is damaged, so use another copy")


def _is_valid_index(index: Json) -> bool:
    try:
        datetime.fromisoformat(index["created"].rstrip("Z"))
        for each in index.get("missing_keys", []):
            base64.b64decode(each["value"])
    except ValueError:
        return False
    return ETCD in index["etcd"] and ("signer" in index["keys"] or not index["keys"])


def _unpack(stream: IO[bytes], folder: str, opened: Opened) -> dict[str, str]:
    """Read the archive into `opened` and `folder`, and return each file's digest."""
    clusters, digests, bytes_left = {archive.snapshot_name(name): name for name in ETCDS}, {}, _ALL_FILES
    for entry in tar_stream.files_in(stream):
        name = os.path.normpath(entry.name)
        if name in clusters:
            key = opened.keys[clusters[name]] = os.urandom(32)
            digests[name] = _write_encrypted(entry.chunks, key, os.path.join(folder, clusters[name]))
            continue
        bytes_left -= entry.size + len(name)
        if bytes_left < 0:
            raise Day2Error(f"its files have more than the limit of {_ALL_FILES >> 20} MiB")
        opened.files[name] = b"".join(entry.chunks)
        digests[name] = hashlib.sha256(opened.files[name]).hexdigest()
    return digests


def _write_encrypted(chunks: Iterable[bytes], key: bytes, path: str) -> str:
    """Write a snapshot to `path`, encrypted with `key`. Verify its checksum, and return its digest."""
    check = archive.SnapshotCheck()
    with open(path, "wb") as file:
        file.writelines(sealed_stream(map(check.add, chunks), key))
    return check.digests("its snapshot")[1]
