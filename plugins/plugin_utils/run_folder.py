"""What the forks of one ansible-playbook process share. Ansible removes the folder when it ends."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
from typing import Any, Iterator

from ansible import constants

from ..module_utils.node.journal import new_run_id


@contextlib.contextmanager
def shared_note(*key: object) -> Iterator[dict[str, Any]]:
    """A dictionary that one fork holds at a time. It is saved even if the holder fails."""
    name = hashlib.sha256(repr([str(part) for part in key]).encode()).hexdigest()
    with open(os.path.join(constants.DEFAULT_LOCAL_TMP, f"day2-{name}"), "a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        note = json.loads(file.read() or "{}")
        try:
            yield note
        finally:
            file.truncate(0)
            json.dump(note, file)


def run_id() -> str:
    with shared_note("run") as note:
        return str(note.setdefault("id", new_run_id()))


def challenge() -> str:
    """What a proof of a key must cover to be good in this run. Unlike the run's id, no option sets it."""
    with shared_note("run") as note:
        return str(note.setdefault("challenge", os.urandom(16).hex()))


def subfolder(name: str) -> str:
    path = os.path.join(constants.DEFAULT_LOCAL_TMP, f"day2-{name}")
    os.makedirs(path, 0o700, exist_ok=True)
    return path
