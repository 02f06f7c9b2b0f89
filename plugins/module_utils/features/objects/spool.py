"""Keep the chosen objects on this host, encrypted, between the call that chooses them and the one that creates them.

The key is made for one spool. It exists only in an envelope for this host, which the controller holds during the run,
so nobody can read what a killed run leaves. The caller holds the host's lock.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Iterable, Iterator, Sequence

from ...errors import Day2Error
from ...node import files, keyring
from ...node.state import State
from ...pki import envelope
from ...records import Json, record

FOLDER = "objects"
_BATCH_BYTES = 2 << 20


@dataclass(frozen=True)
class Entry:
    """One object to create or to complete."""

    kind: str
    label: str
    stage: int
    collection: str
    path: str
    body: Json
    # Whether the cluster has it already, from a run that was cut short.
    exists: bool = False
    # Each has the archived `reference`, and the `path` and `label` of that owner.
    owners: Sequence[Json] = ()
    # The path of the CustomResourceDefinition, for a custom resource.
    definition: str = ""


class Spool:
    def __init__(self, state: State, sealed_key: str) -> None:
        """Raise Day2Error unless the spool on this host is the one that `write` has returned this key for."""
        self._state, self._key = state, keyring.open_envelope(state, sealed_key)
        try:
            self._batch(_name(0))
        except Day2Error:
            raise Day2Error(
                "Another run has replaced the objects that this one had chosen. Nothing was changed. Run again."
            ) from None

    def __iter__(self) -> Iterator[Entry]:
        rest = b""
        for name in self._state.names(FOLDER):
            *lines, rest = (rest + self._batch(name)).split(b"\n")
            yield from (record(Entry, json.loads(line)) for line in lines)

    def _batch(self, name: str) -> bytes:
        return envelope.unseal((files.read(self._state.path(FOLDER, name)) or b"").decode(), self._key)


def write(state: State, entries: Iterable[Entry], host_key: str) -> str:
    """Store the entries, and return their key in an envelope for `host_key`."""
    key = envelope.new_private_key()
    public_key = envelope.public_key_of(key)
    for number, batch in enumerate(_batches(entries)):
        state.put(files.Write(state.path(FOLDER, _name(number)), envelope.seal(batch, public_key).encode()))
    return envelope.seal(key, host_key)


def remove(state: State) -> None:
    """Delete the spool. Its first file goes first, so that a spool is whole as long as that one can be opened."""
    files.place_all(files.Write(state.path(FOLDER, name), None) for name in state.names(FOLDER))


def _name(number: int) -> str:
    return f"{number:06}"


def _batches(entries: Iterable[Entry]) -> Iterator[bytes]:
    """Yield the entries as lines of JSON, cut into pieces that `files.read` takes."""
    batch = bytearray()
    for entry in entries:
        batch += json.dumps(vars(entry)).encode() + b"\n"
        while len(batch) >= _BATCH_BYTES:
            yield bytes(batch[:_BATCH_BYTES])
            del batch[:_BATCH_BYTES]
    if batch:
        yield bytes(batch)
