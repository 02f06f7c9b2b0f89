"""This host's key for receiving other keys."""

from __future__ import annotations

from ..pki import envelope
from . import files
from .state import State


def public_key(state: State) -> str:
    """Return the public key with which other hosts encrypt for this one. The first call creates the key."""
    with state.locked(600):
        if not files.read(state.path("transport.key")):
            state.put(files.Write(state.path("transport.key"), envelope.new_private_key()))
    return envelope.public_key_of(files.read(state.path("transport.key")) or b"")


def open_envelope(state: State, sealed: str) -> bytes:
    return envelope.unseal(sealed, files.read(state.path("transport.key")) or b"")
