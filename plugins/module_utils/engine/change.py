"""What features hand to the engine, and the hooks through which the engine calls them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Callable, Collection, Iterable, Mapping, Sequence

from ..checks.smoke_requests import SmokeTest
from ..clients.kube import Api
from ..cluster.access import Access
from ..config.flag_changes import Edit
from ..node.component import Component
from ..node.files import Write
from ..node.host import Host
from ..records import Json
from .rollout_options import RolloutOptions


@dataclass(frozen=True)
class Change:
    """Files that belong together. The engine restarts and proves whatever loads them, and journals them for an undo."""

    name: str
    # What the change is about, in a word that is the same on every host. Runs with one topic finish each other.
    topic: str
    reason: str
    writes: Sequence[Write]
    # Set if these are that component's own settings, which are written at its restart, after its gate.
    component: str = ""
    edits: Sequence[Edit] = ()
    warnings: Sequence[str] = ()
    # What has to be recorded off the host for the change to last.
    lasting: Json = field(default_factory=dict)
    # The flags whose refusals the operator has overridden.
    waived: Sequence[str] = ()
    # For --diff, beside the edits.
    diffs: Sequence[Json] = ()


@dataclass(frozen=True)
class DesiredConfig:
    """What is wanted of a file that others edit too. Its feature renders the change in the turn, under the lock."""

    feature: str
    component: str
    wanted: Json


@dataclass(frozen=True)
class DataLoss:
    """Why an undo would lose data, and what must stay in place to prevent that."""

    # It ends the sentence "If the change went back, ...".
    reason: str
    # The component whose settings must stay, and the files that must stay with them.
    component: str
    paths: Sequence[str]
    # Those settings and files, for the sentence "The component keeps ...".
    description: str


# Takes a timeout in seconds and returns warnings. It raises if the turn must be undone.
Verification = Callable[[float], Sequence[str]]


class Feature:
    """The hooks that the engine calls, in the order of a turn. A feature that only stages files needs no subclass.

    `render` is called for the feature's own desired configs. Every other hook is called whatever the turn is for,
    since a renewal, or a rollback, also makes a process load the files that are on disk.

    `view` is the host with its files as they will be, and `access.host` is the host as it is. `reconfigured` names the
    components whose settings change. `waived` has the flags whose refusals the operator has overridden.
    """

    name = ""

    def render(self, host: Host, desired: DesiredConfig) -> Change:
        """Turn one of this feature's desired configs into a change. Raise to refuse it."""
        raise NotImplementedError

    def reloadable_flags(self, host: Host, component: str) -> Collection[str]:
        """Return the flags whose files the component reloads by itself, where `has_reloaded` can prove that."""
        return ()

    def require_preconditions(
        self,
        access: Access,
        view: Host,
        reconfigured: Collection[str],
        options: RolloutOptions,
        waived: Collection[str],
    ) -> Sequence[str]:
        """Raise if the turn must not begin. Return warnings."""
        return ()

    def against_restart(self, access: Access, view: Host, component: str, waived: Collection[str]) -> str | None:
        """Say why the component must not start with the files in `view`, or return None. A recovery asks this too."""
        return None

    def smoke_tests(self, access: Access, view: Host, peers: Sequence[Api], thorough: bool) -> Iterable[SmokeTest]:
        """Return more smoke tests for this host's API server. `peers` are the ready servers on other hosts."""
        return ()

    def prepare_verification(self, access: Access, reconfigured: Collection[str]) -> Verification | None:
        """Observe the host before the turn's first write, and return a check to run after the restarts."""
        return None

    def before_settings_written(self, host: Host, view: Host, component: str) -> None:
        """Act just before a component's new settings are written, when it may stop. An undo calls this too."""

    def after_settings_written(self, host: Host, old: Component) -> None:
        """Prepare the restart of a component whose new settings have just been written. An undo calls this too."""

    def has_reloaded(self, access: Access, component: str) -> bool:
        """Say whether the running component has the files of `reloadable_flags` as they are on disk."""
        return True

    def after_turn(self, host: Host) -> None:
        """Save what later runs need to know of a turn that has succeeded."""

    def keeps(self, host: Host, undo: Sequence[Write]) -> Mapping[str, str]:
        """Return the paths that an undo must leave alone, each with a reason for the operator or with ""."""
        return {}

    def data_loss_on_undo(self, access: Access, view: Host, stop_api: Callable[[], None]) -> DataLoss | None:
        """Say what data would be lost if a failed turn's files went back to those in `view`, or return None.

        `stop_api` keeps this host's API server from writing any more. The undo then starts that server again.
        """
        return None

    def lasting_after_undo(self, host: Host, component: str, edits: Sequence[Edit]) -> Json:
        """Return what has to be recorded off the host, once these settings of a component have gone back."""
        return {}

    def against_rollback(self, host: Host, paths: Collection[str]) -> str | None:
        """Say why a finished run that wrote these paths cannot be undone at all, or return None."""
        return None


def writes_of(changes: Iterable[Change]) -> list[Write]:
    """Return the last write to each path. Later writes were made from the earlier ones."""
    return list({write.path: write for change in changes for write in change.writes}.values())
