"""Decrypt and verify an archive as a stream. Its snapshots reach the controller's disk only under keys of this run."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import tarfile
from dataclasses import dataclass, field
from datetime import datetime
from typing import IO, cast

from ...module_utils.config import archive
from ...module_utils.config.components import ETCD, ETCDS
from ...module_utils.config.text import MAX_BYTES
from ...module_utils.errors import Day2Error
from ...module_utils.node import age
from ...module_utils.pki.envelope import sealed_stream
from ...module_utils.records import Json

_ALL_FILES = 16 * MAX_BYTES


@dataclass
class Opened:
    index: Json = field(default_factory=dict)
    # That of the index, which has all others.
    digest: str = ""
    files: dict[str, bytes] = field(default_factory=dict)
    # By cluster: what its snapshot has been sealed with.
    keys: dict[str, bytes] = field(default_factory=dict)


def open_archive(path: str, identity: str, folder: str) -> Opened:
    """Each snapshot is left in `folder`, under its cluster's name."""
    program = shutil.which("age")
    if not program:
        raise Day2Error("the controller lacks the program age. Install it")
    opened = Opened()
    try:
        with age.decrypted(program, path, identity) as stream:
            digests = _unpack(stream, folder, opened)
    except Day2Error as error:
        is_key = "identit" in str(error)
        advice = "Check day2_backup_identity" if is_key else "It is damaged or cut short, so use another copy"
        raise Day2Error(f"{error}. {advice}") from None
    opened.index, opened.digest = archive.index_in(opened.files.get(archive.INDEX)), digests.pop(archive.INDEX)
    if not _makes_sense(opened.index):
        raise Day2Error(f"its {archive.INDEX} is damaged. Use another archive")
    listed = opened.index["sha256"]
    wrong = [name for name in {**listed, **digests} if listed.get(name) != digests.get(name)]
    wrong += [archive.snapshot_name(name) for name in opened.index["etcd"] if name not in opened.keys]
    wrong += [name for name in [opened.index["keys"].get("encryption")] if name and name not in opened.files]
    if wrong:
        raise Day2Error(f"{wrong[0]} in it is not what its index says. Use another archive")
    return opened


def _makes_sense(index: Json) -> bool:
    with contextlib.suppress(ValueError):
        datetime.fromisoformat(index["created"].rstrip("Z"))
        return ETCD in index["etcd"] and ("signer" in index["keys"] or not index["keys"])
    return False


def _unpack(stream: IO[bytes], folder: str, opened: Opened) -> dict[str, str]:
    clusters, digests, room = {archive.snapshot_name(name): name for name in ETCDS}, {}, _ALL_FILES
    try:
        with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 20) as tar:
            for entry in (entry for entry in tar if entry.isfile()):
                name, content = os.path.normpath(entry.name), cast(IO[bytes], tar.extractfile(entry))
                if name in clusters:
                    key = opened.keys[clusters[name]] = os.urandom(32)
                    digests[name] = _seal(content, key, os.path.join(folder, clusters[name]))
                    continue
                room -= entry.size + tarfile.BLOCKSIZE
                if room < 0:
                    raise Day2Error(f"its files have more than the limit of {_ALL_FILES >> 20} MiB")
                opened.files[name] = content.read()
                digests[name] = hashlib.sha256(opened.files[name]).hexdigest()
    except tarfile.TarError as error:
        raise Day2Error(f"it holds no whole tar archive ({error})") from None
    return digests


def _seal(content: IO[bytes], key: bytes, path: str) -> str:
    check = archive.SnapshotCheck()
    with open(path, "wb") as file:
        file.writelines(sealed_stream(map(check.add, iter(lambda: content.read(1 << 20), b"")), key))
    return check.digests("its snapshot")[1]
