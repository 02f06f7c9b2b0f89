"""What the rotations of the encryption key and of the service-account key have in common on a host."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from typing import Collection, Mapping, Sequence

from ...engine.change import Feature
from ...engine.rollout_options import RolloutOptions
from ...node.files import Write
from ...node.host import Host
from ...records import Json
from .names import NOTES, PLAYBOOKS, RECORDS


@dataclass(frozen=True)
class Options(RolloutOptions):
    """The module _key_stage describes them."""

    kind: str = ""
    step: str = ""
    desired: Json = field(default_factory=dict)
    receivers: Mapping[str, str] = field(default_factory=dict)
    target: Json = field(default_factory=dict)
    sealed: str = ""
    etcd_hosts: int = 0


class KeyRotation(Feature):
    name = "key_rotation"

    def against_rollback(self, host: Host, paths: Collection[str]) -> str | None:
        if host.state.path(NOTES) not in paths:
            return None
        return (
            f"was a stage of a key's rotation, and the cluster may need that key. Use {' or '.join(PLAYBOOKS.values())}"
        )


class Kind:
    """One kind of key. `old` and `new` in a note name keys, and tell nothing secret."""

    name = ""
    # The components that load it.
    users: Sequence[str] = ()

    def __init__(self, options: Options) -> None:
        self.options, self.host, self.desired = options, options.host, options.desired
        self.view = self.host.in_prospect()
        self.note: Json | None = self.view.note(NOTES).get(self.name)

    def observe(self) -> Json:
        """With `meaning`, which must be the same on all hosts before a rotation begins."""
        raise NotImplementedError

    def begin(self) -> tuple[Json, bytes]:
        """The note of a new rotation, and its secret."""
        raise NotImplementedError

    def writes(self, target: Json) -> tuple[list[Write], dict[str, str]]:
        """The files as that note wants them, and the flags that the API server lacks for them."""
        raise NotImplementedError

    def finalize(self) -> Json:
        """After a roll: prove it, and note what a later stage needs."""
        raise NotImplementedError

    def has_work(self) -> bool:
        """Whether this run may have to change this host's keys."""
        raise NotImplementedError

    def new_secret(self) -> bytes | None:
        """The new key of the rotation under way, if this host has it."""
        return self.host.read(self.secret_path(self.note["new"])) if self.note else None

    def secret_path(self, key: str) -> str:
        return self.host.state.path("rotation", f"{self.name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.key")

    @property
    def record(self) -> Json:
        return dict(self.host.state.load(RECORDS).get(self.name, {}))

    def remember(self, **more: object) -> None:
        if {**self.record, **more} != self.record and not self.options.check_mode:
            self.host.state.save({**self.host.state.load(RECORDS), self.name: {**self.record, **more}}, RECORDS)
