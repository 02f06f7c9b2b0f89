"""Undo a turn that failed, or end an undo that was cut short."""

from __future__ import annotations

import os
from typing import Collection, Sequence

from ..config.components import APISERVER
from ..errors import Day2Error, describe
from ..node import files, staleness
from ..node.journal import DONE, UNDONE, Journal, begin_undo, pending, reversal
from . import health, reload, stored
from .agenda import Agenda, undoing
from .change import Feature
from .restart import Restarter


class _WouldHideData(Day2Error):
    pass


class Undo:
    def __init__(self, restarter: Restarter, journals: Sequence[Journal], features: Sequence[Feature]) -> None:
        self.restarter, self.host, self.features = restarter, restarter.host, features
        self.journals = [journal for journal in journals if journal.index["entries"]]
        self.back = Agenda()

    def run(self, disturbed: Collection[str], hopeless: Collection[str] = (), reloaded: Collection[str] = ()) -> None:
        """`disturbed` may have loaded the change, or `reloaded` it. Those `hopeless` were down before it."""
        host = self.host
        try:
            host.observe()
            noted = any("undo" in journal.index for journal in self.journals)
            writes, foreign = (pending(self.journals), []) if noted else reversal(self.journals)
            back = self.back = undoing(host, writes, foreign, self.features)
            self._require_no_loss(back, noted)
            begin_undo(self.journals, back.writes)
            files.place_all(back.files)
            host.observe()
            access = self.restarter.access
            disturbed = [*disturbed, *(name for name in reloaded if not reload.is_proved(access, name))]
            names = [
                name for name in host.restartable if name in back.settings or (name in disturbed and self._ails(name))
            ]
            if names:
                self.restarter.restart(names, back.settings, files.place_all, hopeless)
            for journal in self.journals:
                journal.close(UNDONE)
        except _WouldHideData:
            raise
        except (Day2Error, OSError) as error:
            folders = ", ".join(journal.folder for journal in self.journals)
            raise Day2Error(
                f"Undoing the change failed too: {describe(error).rstrip('. ')}. The old files are in {folders}. The"
                " next run tries again; no further host was touched"
            ) from None

    def outcome(self, hopeless: Collection[str]) -> str:
        """What is so now, read from the files and the processes."""
        host, access = self.host, self.restarter.access
        writes, foreign = reversal(self.journals)
        stay = [
            path for path in (*(write.path for write in writes), *foreign) if host.state.folder + os.sep not in path
        ]
        down = [name for name, each in host.components.items() if host.live and health.trouble(access, each)]
        states = [f"{name} {'was down before, too' if name in hopeless else 'is still unhealthy'}" for name in down]
        return (
            "The change was rolled back"
            + (f" except for {', '.join(stay)}" if stay else "")
            + f", and {', '.join(states) or f'{host.name} is healthy again'}"
        )

    def _require_no_loss(self, back: Agenda, has_begun: bool) -> None:
        """The API server may have written with a key that its old file lacks."""
        switch = None if has_begun else stored.switch_of(self.host, self.host.after(back.writes))
        access = self.restarter.access
        try:
            hidden = switch and switch.old and stored.hidden_data(access, switch)
        except stored.Unknown as error:
            works = not health.trouble(access, self.host.components[APISERVER])
            hidden = f"it might lose a key that it has written with: {error}" if works else None
        if hidden:
            for journal in self.journals:
                journal.close(DONE)
            raise _WouldHideData(
                f"The change stays on {self.host.name}, and no further host was touched. If it went back, {hidden}"
            )

    def _ails(self, name: str) -> bool:
        component = self.host.restartable[name]
        return self.host.live and bool(
            staleness.reason(self.host, component) or health.trouble(self.restarter.access, component)
        )
