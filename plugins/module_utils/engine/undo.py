"""Undo a turn that failed, or end an undo that was cut short."""

from __future__ import annotations

import os
from typing import Collection, Sequence

from .. import clock
from ..checks import health
from ..cluster import stored
from ..config.components import APISERVER
from ..config.encryption import FLAG
from ..errors import Day2Error, describe
from ..node import files, staleness
from ..node.journal import DONE, UNDONE, Journal, begin_undo, pending, reversal
from . import reload
from .change import Feature
from .host_plan import HostPlan, undoing
from .restart import Restarter

# For a write that the API server had sent to etcd just before it stopped.
_IN_FLIGHT = 1


class _WouldHideData(Day2Error):
    pass


class Undo:
    def __init__(self, restarter: Restarter, journals: Sequence[Journal], features: Sequence[Feature]) -> None:
        self.restarter, self.host, self.features = restarter, restarter.host, features
        self.journals = [journal for journal in journals if journal.index["entries"]]
        self.back, self._has_parked = HostPlan(), False

    def run(
        self, disturbed: Collection[str], already_down: Collection[str] = (), reloaded: Collection[str] = ()
    ) -> None:
        """`disturbed` may have loaded the change, or `reloaded` it. Those `already_down` were down before it."""
        host = self.host
        try:
            host.observe()
            noted = any("undo" in journal.index for journal in self.journals)
            writes, foreign = (pending(self.journals), []) if noted else reversal(self.journals)
            back = self.back = undoing(host, writes, foreign, self.features)
            self._require_no_loss(back, noted, already_down)
            begin_undo(self.journals, back.writes)
            files.place_all(back.files)
            host.observe()
            access = self.restarter.access
            disturbed = [*disturbed, *(name for name in reloaded if not reload.is_proved(access, name))]
            names = [
                name for name in host.restartable if name in back.settings or (name in disturbed and self._ails(name))
            ]
            names += [APISERVER] if self._has_parked and APISERVER not in names else []
            if names:
                self.restarter.restart(names, back.settings, files.place_all, already_down)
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

    def outcome(self, already_down: Collection[str]) -> str:
        """What is so now, read from the files and the processes."""
        host, access = self.host, self.restarter.access
        writes, foreign = reversal(self.journals)
        stay = [
            path for path in (*(write.path for write in writes), *foreign) if host.state.folder + os.sep not in path
        ]
        down = [name for name, each in host.components.items() if host.live and health.error_of(access, each)]
        states = [f"{name} {'was down before, too' if name in already_down else 'is still unhealthy'}" for name in down]
        return (
            "The change was rolled back"
            + (f" except for {', '.join(stay)}" if stay else "")
            + f", and {', '.join(states) or f'{host.name} is healthy again'}"
        )

    def _require_no_loss(self, back: HostPlan, has_begun: bool, already_down: Collection[str]) -> None:
        """Keep the change if the API server has written with a key that its old file lacks.

        An undo that has begun cannot turn round, so it keeps only the API server's settings and keys.
        """
        host, hidden = self.host, self._hidden_data(back)
        if not hidden:
            return
        if has_begun:
            keys = os.path.realpath(host.components[APISERVER].path(FLAG))
            back.settings.pop(APISERVER, None)
            back.files = [write for write in back.files if write.path != keys]
            back.warnings.append(f"{APISERVER} on {host.name} keeps its flags and keys. If they went back, {hidden}.")
            return
        for journal in self.journals:
            journal.close(DONE)
        stays = f"The change stays on {host.name}, and no further host was touched. If it went back, {hidden}"
        try:
            if self._has_parked:
                self.restarter.restart([APISERVER], {}, files.place_all, already_down)
        except Day2Error as error:
            stays += f". {error}"
        raise _WouldHideData(stays)

    def _hidden_data(self, back: HostPlan) -> str | None:
        """Name stored data that the old file cannot read. A server that could add to that is stopped first."""
        host, access = self.host, self.restarter.access
        switch = stored.switch_back(host, host.after(back.writes))
        if not (switch and switch.old):
            return None
        works = not health.error_of(access, host.components[APISERVER])
        try:
            hidden = stored.hidden_data(access, switch)
            if hidden or not switch.drops_writer or not host.components[APISERVER].process():
                return hidden
            self.restarter.park_api()
            self._has_parked = True
            clock.sleep(_IN_FLIGHT)
            return stored.hidden_data(access, switch)
        except stored.Unknown as error:
            return f"it might lose a key that it has written with: {error}" if works else None

    def _ails(self, name: str) -> bool:
        component = self.host.restartable[name]
        return self.host.live and bool(
            staleness.reason(self.host, component) or health.error_of(self.restarter.access, component)
        )
