"""Find the journal's backups of the key of a CA that a rotation has dropped."""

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
    """Yield the backups' paths, for deletion.

    Clients outside the cluster may still trust the dropped CA, and no rollback needs its key: a stage is never undone.
    """
    dropped = load_certificates(rotation["old" if rotation["signer"] == "new" else "new"])[0].pin
    steps = (step for run in state.names("backups") for step in Journal.of_run(state, run))
    for step in steps:
        if step.index["outcome"] == OPEN:
            continue
        paths = (os.path.join(step.folder, name) for name in os.listdir(step.folder))
        yield from (path for path in paths if _holds_key(path, dropped))


def _holds_key(path: str, pin: str) -> bool:
    try:
        return pin in pins_in(files.read(path) or b"", only_private=True)
    except FormatError:  # The journal keeps other things than PEM too. A CA's key is always readable PEM.
        return False
