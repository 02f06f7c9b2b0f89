"""Finds the copies that the journal has kept of the key of a CA that a rotation has dropped."""

from __future__ import annotations

import os
from typing import Iterator

from ...errors import FormatError
from ...node import files
from ...node.journal import OPEN, Journal
from ...node.state import State
from ...pki.certificates import load_certificates
from ...pki.keys import pins_in
from ...records import Json


def copies(state: State, rotation: Json) -> Iterator[str]:
    """Yield their paths. Clients outside the cluster may still trust that CA, and no stage is ever rolled back."""
    dropped = load_certificates(rotation["old" if rotation["signer"] == "new" else "new"])[0].pin
    steps = (step for run in state.names("backups") for step in Journal.of_run(state, run))
    for step in (step for step in steps if step.index["outcome"] != OPEN):
        paths = (os.path.join(step.folder, name) for name in os.listdir(step.folder))
        yield from (path for path in paths if _holds_key(path, dropped))


def _holds_key(path: str, pin: str) -> bool:
    try:
        return pin in pins_in(files.read(path) or b"", only_private=True)
    except FormatError:  # The journal keeps other things than PEM too. A key that has signed was readable.
        return False
