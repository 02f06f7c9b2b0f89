"""What a host has staged for the next roll of this play, and its part in that roll's plan."""

from __future__ import annotations

import contextlib
from dataclasses import asdict, dataclass, field
from typing import Iterator

from ...module_utils.engine.outcome import Survey
from ...module_utils.errors import Day2Error
from ...module_utils.records import Json, fits, record
from ..run_folder import shared_note

_SURVEY = {
    "why": {"*": str},
    "changes": {"*": [{"name": str, "before": object, "after": object}]},
    "put_back": [str],
    "topics": [str],
    "restarted": [str],
    "reloaded": [str],
    "reasons": {"*": str},
    "down": [str],
    "lasting?": {"*": dict},
}


@dataclass
class Ledger:
    """It rests on the controller's disk, so secrets in it are masked or sealed."""

    # Whether a step before the roll has failed.
    refused: bool = False
    # From the calls that staged: names with their reasons, files, wishes, and what has to be recorded for upgrades.
    staged: dict[str, str] = field(default_factory=dict)
    paths: list[str] = field(default_factory=list)
    flags: dict[str, Json] = field(default_factory=dict)
    lasting: dict[str, Json] = field(default_factory=dict)
    # What those calls said of the host.
    pending_restarts: list[str] | None = None
    interrupted: bool = False
    clock_skew: int | None = None
    etcd_files: Json = field(default_factory=dict)
    # What the roles ask of the turn. `work` is None until they have said it all.
    components: list[str] = field(default_factory=list)
    dependents: list[str] = field(default_factory=list)
    force: bool = False
    undo_run: str = ""
    sans: dict[str, list[str]] = field(default_factory=dict)
    pacing: Json = field(default_factory=dict)
    deferred: bool = False
    work: bool | None = None
    survey: Json | None = None
    # Once there is a plan: this host's part in it.
    part: Json | None = None

    def note_staged(self, result: Json) -> None:
        """A module that stages may give any of these keys."""
        reasons = result.get("reasons") or {}
        self.staged.update({name: reasons.get(name, "") for name in result.get("staged", [])})
        self.paths += [path for path in result.get("paths", []) if path not in self.paths]
        self.flags.update(result.get("flags", {}))
        self.lasting.update(result.get("lasting", {}))
        for key in ("pending_restarts", "clock_skew", "etcd_files"):
            setattr(self, key, result.get(key, getattr(self, key)))
        self.interrupted |= bool(result.get("interrupted"))
        self.work = None


@contextlib.contextmanager
def kept(play: str, host: str, *, for_next_roll: bool = True) -> Iterator[Ledger]:
    """To write in. Once a roll is planned, the next one gets a new ledger."""
    with shared_note("ledger", play, host) as note:
        ledger = Ledger() if for_next_roll and note.get("part") else record(Ledger, note)
        yield ledger
        note.update(asdict(ledger))


def forget_refusal(play: str, host: str) -> None:
    """A new role starts afresh, as rollback does in a play's rescue."""
    with shared_note("ledger", play, host) as note:
        if note.get("refused"):
            note.clear()


def read(play: str, host: str) -> Ledger:
    with shared_note("ledger", play, host) as note:
        return record(Ledger, note)


def survey_in(result: Json) -> Survey:
    """A worker may answer anything."""
    if not fits(result, _SURVEY):
        raise Day2Error("Its answer is not what component_restart gives. Check what runs as Python on this host.")
    return record(Survey, result)
