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
    # Which key: "encryption" or "service-account".
    kind: str = ""
    # observe, node, create, move, finalize, rewrite, workloads, plan_defrag or end_defrag.
    step: str = ""
    # What the operator has asked for.
    desired: Json = field(default_factory=dict)
    # By host, the public keys to encrypt the new key for.
    receivers: Mapping[str, str] = field(default_factory=dict)
    # The stage to reach: the `old` and `new` key, which is the `signer`, and whether `only` that one is accepted.
    target: Json = field(default_factory=dict)
    # The new key, encrypted for this host.
    sealed: str = ""
    # How many hosts of this run have an etcd member.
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
    """One kind of key on this host.

    `note` is the saved stage of the rotation under way, in the form of `Options.target`. It names keys, and holds
    no secret.
    """

    name = ""
    # The components that load the key.
    users: Sequence[str] = ()

    def __init__(self, options: Options) -> None:
        self.options, self.host, self.desired = options, options.host, options.desired
        self.view = self.host.as_it_will_be()
        self.note: Json | None = self.view.note(NOTES).get(self.name)

    def observe(self) -> Json:
        """Report on the keys. The result's `meaning` must be the same on all hosts before a rotation begins."""
        raise NotImplementedError

    def begin(self) -> tuple[Json, bytes]:
        """Make a new key. Return the note of its rotation, and the secret."""
        raise NotImplementedError

    def writes(self, target: Json) -> tuple[list[Write], dict[str, str]]:
        """Return the writes that reach the `target` stage, and the flags that the API server lacks for them."""
        raise NotImplementedError

    def finalize(self) -> Json:
        """Prove the stage after its roll, and save what a later stage needs."""
        raise NotImplementedError

    def has_work(self) -> bool:
        """Say whether this run may have to change this host's keys."""
        raise NotImplementedError

    def new_secret(self) -> bytes | None:
        """Return the new key of the rotation under way, if this host has it."""
        return self.host.read(self.secret_path(self.note["new"])) if self.note else None

    def secret_path(self, key: str) -> str:
        return self.host.state.path("rotation", f"{self.name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.key")

    @property
    def record(self) -> Json:
        """What this host has saved about this kind of key, beyond any one rotation."""
        return dict(self.host.state.load(RECORDS).get(self.name, {}))

    def remember(self, **more: object) -> None:
        if {**self.record, **more} != self.record and not self.options.check_mode:
            self.host.state.save({**self.host.state.load(RECORDS), self.name: {**self.record, **more}}, RECORDS)
