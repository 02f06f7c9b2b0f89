"""Build an archive: stream etcd's snapshots and the hosts' files through tar and age.

Nothing is written to a disk in clear.
"""

from __future__ import annotations

import base64
import contextlib
import hashlib
import itertools
import json
import logging
import os
import tarfile
from dataclasses import asdict
from typing import Iterable, Iterator, Mapping, Sequence

from ... import progress
from ...clients.etcd import Member
from ...cluster import contents, snapshots
from ...cluster.access import Access
from ...config import archive
from ...config.components import APISERVER, ETCD, ETCDS
from ...config.durations import iso, utc_now
from ...config.encryption import Encryption
from ...errors import Day2Error
from ...node import age, archive_folder
from ...node.room import require_room
from ...records import Json
from .needed_keys import missing_keys

log = logging.getLogger(__name__)


def main_source(access: Access, has_peers: bool) -> snapshots.Source:
    """Choose the etcd member to take the snapshot from, and refuse one that has lost the cluster's data.

    A wiped member may found an empty cluster, whose archive would pass every other check.
    """
    source = snapshots.source(access, ETCD)
    is_suspect = contents.remembered_uid(access.host.state) or (has_peers and len(source.members) == 1)
    if is_suspect and not contents.holds_the_cluster(access):
        raise Day2Error(
            f"the etcd that {access.host.name} reaches seems to have lost its data, since it has no kubeadm-config. Run"
            " day2.kubeadm.check"
        )
    return source


class Assembly:
    """One archive: its name, its index, and what it lacks."""

    def __init__(
        self, access: Access, parts: Mapping[str, Json], absent: Sequence[str], is_local: bool = False
    ) -> None:
        """Choose the snapshots' sources, and find what the archive will lack.

        `absent` are the hosts that have sent no files. With `is_local`, the archive is meant to have only this host's.
        """
        self._host, self._parts, self._now = access.host, parts, utc_now()
        self._sources = {ETCD: main_source(access, has_peers=bool(absent or len(parts) > 1))}
        # Each thing that is missing: a name that stays the same from run to run, and a text with details or "".
        lacks = {f"the files of {host}": "" for host in absent}
        keys: Json = next((part["keys"] for part in parts.values() if part["keys"]), {})
        if not keys:
            lacks["the service-account keys and the encryption file, which only an API server has"] = ""
        intended = set(lacks) if is_local else set()
        for name in ETCDS[1:]:
            if not access.etcd(name):
                continue
            try:
                self._sources[name] = snapshots.source(access, name)
            except Day2Error as error:
                log.debug("the archive gets no snapshot of %s: %s", name, error)
                lacks[f"the data of {name}"] = f"the data of {name} ({error})"
        held = [each for part in parts.values() for each in part["ca_keys"].items()]
        lacks.update({f"the key of {family}": "" for family in dict(held) if (family, True) not in held})
        intended |= {f"the key of {family}" for family in dict(held) if is_local and not self._holds_key_of(family)}
        lacks.update({each: "" for part in parts.values() for each in part["unread"]})
        tested, unproved = self._test_keys(keys) if keys else ({}, {})
        lacks.update(unproved)
        # What is missing and should not be.
        self.gaps = [each for each in lacks if each not in intended]
        # Why the archive's data may not be readable. Empty if it is.
        self.key_error = " and ".join(unproved.values())
        self.index: Json = {
            "format": archive.FORMAT,
            "created": iso(self._now),
            "cluster": contents.cluster_uid(access),
            "made_on": access.host.name,
            "versions": {host: part["versions"] for host, part in parts.items()},
            "etcd": {},
            "keys": keys,
            "lacks": [details or each for each, details in lacks.items()],
            **tested,
            "sha256": {},
        }
        # The uid cannot be read if namespaces are encrypted.
        tag = self.index["cluster"] or f"{int(self._sources[ETCD].status['header']['cluster_id']):016x}"
        self.name = f"{tag[:8]}-{self._now:%Y%m%dT%H%M%S}Z.tar.age"

    def write(self, folder: str, recipients: Sequence[str], mode: int) -> str:
        size = sum(int(each.status.get("dbSize", 0)) for each in self._sources.values())
        require_room(self._host, [(folder, size)])
        scratch, path = os.path.join(folder, ".day2-archive"), os.path.join(folder, self.name)
        try:
            with open(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o600), "wb") as file:
                age.encrypt(self._tar(), recipients, file)
                os.fchmod(file.fileno(), mode)
            archive_folder.note_gaps(path, self.gaps, not self.key_error)
            os.replace(scratch, path)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(scratch)
        return path

    def _holds_key_of(self, family: str) -> bool:
        """Say whether this host is expected to have a CA's key.

        With etcd under systemd, another host may have etcd's.
        """
        member = self._host.components.get(ETCD)
        return APISERVER in self._host.components and (family != "etcd-ca" or bool(member and member.is_pod))

    def _test_keys(self, keys: Json) -> tuple[Json, dict[str, str]]:
        """Try the archive's encryption file on every stored value. Return the index's field, and what is lacking."""
        name, root = keys.get("encryption"), contents.root(self._host)
        file = next((part["files"][name] for part in self._parts.values() if name in part["files"]), None)
        if name and not file:
            raise Day2Error(f"The encryption file ({name}) cannot be read. Restore it, then run again.")
        values = (each for source in self._sources.values() for each in source.etcd.values(f"{root}/"))
        progress.waiting_for("every value in etcd to be checked against the encryption keys")
        try:
            missing = missing_keys(Encryption(base64.b64decode(file["content"]) if file else None), root, values)
        except Day2Error as error:
            log.debug("the encryption keys cannot be tried on etcd's data: %s", error)
            proof = "proof that its keys decrypt its data"
            return {}, {proof: f"{proof} ({error})"}
        return {"missing_keys": missing}, {each["key"]: archive.missing_key_text(each) for each in missing}

    def _tar(self) -> Iterator[bytes]:
        for name, file in (each for part in self._parts.values() for each in part["files"].items()):
            data = base64.b64decode(file["content"])
            self.index["sha256"][name] = hashlib.sha256(data).hexdigest()
            yield from self._entry(name, len(data), [data], file["mode"])
        for cluster, source in self._sources.items():
            yield from self._snapshot(cluster, source)
        index = json.dumps(self.index, indent=1).encode()
        yield from self._entry(archive.INDEX, len(index), [index])
        yield bytes(2 * tarfile.BLOCKSIZE)

    def _snapshot(self, cluster: str, source: snapshots.Source) -> Iterator[bytes]:
        name, check, pieces = archive.snapshot_name(cluster), archive.SnapshotCheck(), source.pieces()
        first, left = next(pieces, (b"", 0))
        size, chunks = len(first) + left + 32, itertools.chain([first], (chunk for chunk, _ in pieces))
        progress.waiting_for(f"{source.member.label} to send its snapshot of {cluster} ({size >> 20} MiB)")
        yield from self._entry(name, size, map(check.add, chunks))
        self.index["sha256"][name] = check.digests(f"What {source.member.label} has sent")[1]
        if check.size != size:
            raise Day2Error(f"{source.member.label} has announced {size} bytes, and sent {check.size}")
        self.index["etcd"][cluster] = {
            "revision": int(source.status["header"]["revision"]),
            "size": size,
            "version": source.status.get("version"),
            "members": [_indexed(each) for each in source.members],
        }

    def _entry(self, name: str, size: int, chunks: Iterable[bytes], mode: int = 0o600) -> Iterator[bytes]:
        info = tarfile.TarInfo(name)
        info.size, info.mode, info.mtime = size, mode, int(self._now.timestamp())
        yield info.tobuf(tarfile.PAX_FORMAT)
        yield from chunks
        yield bytes(-size % tarfile.BLOCKSIZE)


def _indexed(member: Member) -> Json:
    """Describe a member as an archive's index does. Format 1 calls its error `trouble`."""
    fields = asdict(member)
    fields["trouble"] = fields.pop("error")
    return fields
