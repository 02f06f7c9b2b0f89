"""A host's pending work: what has been staged on it, and what its next turn is asked to do."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Dict, Iterable

from ...module_utils.config.components import ALL, is_among
from ...module_utils.records import Json

_COPY = {"pin": str, "fingerprint": str, "subject": str, "start": (int, float)}
# A host's own certificates for etcd, and the master copies that it holds.
ETCD_FILES = {"own?": {"*": _COPY}, "held?": {"*": _COPY}}
# What a call that stages may answer.
STAGED = {
    "staged?": [str],
    "reasons?": {"*": str},
    "paths?": [str],
    "flags?": {"*": dict},
    "lasting?": {"*": dict},
    "pending_restarts?": [str],
    "etcd_files?": ETCD_FILES,
    "components?": {"*": {"is_pod": bool, "is_amiss": bool}},
    "records?": dict,
    "discovery?": {"*": str},
    "csrs?": [
        {
            "name": str,
            "path": str,
            "csr": str,
            "ca_path": str,
            **dict.fromkeys(("validity", "issuer", "ca_pins"), object),
        }
    ],
    "missing_files?": {"*": [str]},
}


@dataclass
class Pending:
    # The staged changes with their reasons, their files, and each component's desired settings.
    staged: dict[str, str] = field(default_factory=dict)
    paths: list[str] = field(default_factory=list)
    flags: dict[str, Json] = field(default_factory=dict)
    # The files that the turn is to remove. They need no staging.
    remove_files: list[str] = field(default_factory=list)
    # What has to be recorded for upgrades: by component, its settings and the wanted SANs.
    lasting: dict[str, Json] = field(default_factory=dict)
    sans: dict[str, list[str]] = field(default_factory=dict)

    # What the calls that staged have said of the host. With None, no call has said what is stale.
    stale: list[str] | None = None
    interrupted: bool = False
    clock_skew: int | None = None
    etcd_files: Json = field(default_factory=dict)
    # If such a call has found kubeadm-config in order: the settings that it was given, and its comparison.
    compared: tuple[Json, Json] | None = None

    # The components that the turn may restart. Only `components` are forced. With `undo_run`, it undoes those runs.
    components: list[str] = field(default_factory=list)
    dependents: list[str] = field(default_factory=list)
    force: bool = False
    undo_run: str = ""
    # With `undo_run`: only their change of this component.
    undo_component: str = ""
    # Whether the node is drained for the turn, whatever its kubelet's settings ask for.
    needs_drain: bool = False

    def note_staged(self, answer: Json) -> None:
        reasons = answer.get("reasons", {})
        self.staged.update({name: reasons.get(name, "") for name in answer.get("staged", [])})
        self.paths = _joined(self.paths, answer.get("paths", []))
        self.flags.update(answer.get("flags", {}))
        self.lasting.update(answer.get("lasting", {}))
        self.stale = answer.get("pending_restarts", self.stale)
        self.interrupted |= bool(answer.get("interrupted"))
        self.clock_skew = answer.get("clock_skew", self.clock_skew)
        self.etcd_files = answer.get("etcd_files", self.etcd_files)

    def may_restart(self, components: Iterable[str], dependents: Iterable[str] = ()) -> None:
        self.components, self.dependents = _joined(self.components, components), _joined(self.dependents, dependents)

    def add_deferred(self, earlier: Pending) -> None:
        """Take in what an earlier role has left to the handler."""
        self.staged, self.paths = {**earlier.staged, **self.staged}, _joined(earlier.paths, self.paths)
        self.flags, self.lasting = {**earlier.flags, **self.flags}, {**earlier.lasting, **self.lasting}
        self.sans, self.etcd_files = {**earlier.sans, **self.sans}, self.etcd_files or earlier.etcd_files
        self.interrupted, self.force = self.interrupted or earlier.interrupted, self.force or earlier.force
        self.remove_files = _joined(earlier.remove_files, self.remove_files)
        self.may_restart(earlier.components, earlier.dependents)

    def may_need_turn(self) -> bool:
        """False only if the host surely has nothing to do, which spares it the survey."""
        stale = ALL if self.stale is None else self.stale
        if any(is_among(name, [*self.components, *self.dependents]) for name in stale):
            return True
        has_changes = self.staged or self.flags or self.remove_files
        return bool(has_changes or self.interrupted or self.undo_run or (self.force and self.components))

    def turn_options(self, run_id: str, is_staged: bool) -> Json:
        """Return options of component_restart. In check mode nothing is staged, so it is told what would have been."""
        options = {name: getattr(self, name) for name in ("components", "dependents", "force", "undo_run")}
        options.update(
            {name: getattr(self, name) for name in ("remove_files", "undo_component") if getattr(self, name)}
        )
        assumed = {} if is_staged else {"flags": self.flags, "assume_changed": self.paths}
        return {**options, **assumed, "stage_id": run_id}


PendingByHost = Dict[str, Pending]


def _joined(first: Iterable[str], second: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*first, *second]))
