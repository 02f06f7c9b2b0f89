"""What features hand to the engine."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Collection, Iterable, Mapping, Sequence

from ..config.flag_changes import Edit
from ..node.files import Write
from ..node.host import Host
from ..records import Json


@dataclass(frozen=True)
class Change:
    """Files that belong together. The engine restarts and proves whatever loads them, and journals them for an undo."""

    name: str
    # What it is about, in a word that is the same on every host. It tells a run that finishes another.
    topic: str
    reason: str
    writes: Sequence[Write]
    # Set if it changes that component's own settings. Those are written at its restart, after its gate.
    component: str = ""
    edits: Sequence[Edit] = ()
    warnings: Sequence[str] = ()
    # What has to be recorded off the host for the change to last.
    lasting: Json = field(default_factory=dict)
    # The flags that the operator insists on.
    waived: Sequence[str] = ()
    # For --diff, beside the edits.
    diffs: Sequence[Json] = ()


@dataclass(frozen=True)
class DesiredConfig:
    """For a file that others edit too. Its feature makes a change of it only in the turn, under the lock."""

    feature: str
    component: str
    wanted: Json


class Feature:
    """The questions that the engine has for features. One that only stages files needs none of this."""

    name = ""

    def render(self, host: Host, desired: DesiredConfig) -> Change:
        """The change that fulfils one of its own wishes. Raise to refuse it."""
        raise NotImplementedError

    def keeps(self, host: Host, undo: Sequence[Write]) -> Mapping[str, str]:
        """The paths that must not go back, each with a reason to tell the operator, or none."""
        return {}

    def lasting_after_undo(self, host: Host, component: str, edits: Sequence[Edit]) -> Json:
        """What has to be recorded off the host, once these settings of a component have gone back."""
        return {}

    def against_rollback(self, host: Host, paths: Collection[str]) -> str | None:
        """Why a finished run that wrote these cannot be undone at all."""
        return None


def writes_of(changes: Iterable[Change]) -> list[Write]:
    """Later writes to a path were made from earlier ones, so the last one counts."""
    return list({write.path: write for change in changes for write in change.writes}.values())
