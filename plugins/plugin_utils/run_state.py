"""The one store for what the forks of an ansible-playbook process share.

Each entry is a record, found by its class and a key. The files are in Ansible's private folder for the run, which
Ansible removes at the end. They are encrypted, since settings may hold secrets.
"""

from __future__ import annotations

import contextlib
import fcntl
import functools
import hashlib
import os
import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator, TypeVar

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from ..module_utils.node.journal import new_run_id

R = TypeVar("R")
_NONCE = 12


@dataclass(frozen=True)
class Identity:
    """What is the same for every play and host of one ansible-playbook process."""

    run_id: str = field(default_factory=new_run_id)
    # A proof of a key must cover this to be good in this run. Unlike the run's id, no option sets it.
    challenge: str = field(default_factory=lambda: os.urandom(16).hex())


@dataclass
class _Occasion:
    has_come: bool = False


class RunState:
    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)

    def find(self, kind: type[R], *key: object) -> R | None:
        """Return a copy of the record, or None if there is none."""
        name = _name(kind, key)
        with self._locked(name):
            return self._load(name)

    def read(self, kind: type[R], *key: object) -> R:
        """Return a copy of the record, or a new one with its defaults."""
        return self.find(kind, *key) or kind()

    def write(self, record: object, *key: object) -> None:
        name = _name(type(record), key)
        with self._locked(name):
            self._save(name, record)

    @contextlib.contextmanager
    def held(self, kind: type[R], *key: object) -> Iterator[R]:
        """Lend the record to one fork at a time. It is saved even if that fork fails."""
        name = _name(kind, key)
        with self._locked(name):
            record = self._load(name) or kind()
            try:
                yield record
            finally:
                self._save(name, record)

    def is_first(self, *key: object) -> bool:
        """Return True to the first fork that asks with this key, and False from then on."""
        with self.held(_Occasion, *key) as occasion:
            has_come, occasion.has_come = occasion.has_come, True
        return not has_come

    @contextlib.contextmanager
    def first_alone(self, *key: object) -> Iterator[None]:
        """Have the forks that come with this key wait until the first has left its block. The rest may overlap."""
        with self.held(_Occasion, *key) as occasion:
            if not occasion.has_come:
                occasion.has_come = True
                yield
                return
        yield

    @functools.cached_property
    def identity(self) -> Identity:
        with self.held(Identity) as identity:
            return identity

    def subfolder(self, name: str) -> str:
        """Return a folder for files that are too large for a record."""
        path = self._folder / f"day2-{name}"
        path.mkdir(0o700, exist_ok=True)
        return str(path)

    @contextlib.contextmanager
    def _locked(self, name: str) -> Iterator[None]:
        with open(self._folder / name, "ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def _load(self, name: str) -> Any:
        data = (self._folder / name).read_bytes()
        return pickle.loads(self._cipher.decrypt(data[:_NONCE], data[_NONCE:], None)) if data else None

    def _save(self, name: str, record: object) -> None:
        nonce = os.urandom(_NONCE)
        (self._folder / name).write_bytes(nonce + self._cipher.encrypt(nonce, pickle.dumps(record), None))

    @functools.cached_property
    def _cipher(self) -> AESGCM:
        path = self._folder / "day2-key"
        with self._locked(path.name):
            if not path.read_bytes():
                path.write_bytes(os.urandom(32))
            return AESGCM(path.read_bytes())


def _name(kind: type, key: tuple[object, ...]) -> str:
    words = [kind.__module__, kind.__qualname__, *map(str, key)]
    return f"day2-{hashlib.sha256(repr(words).encode()).hexdigest()}"
