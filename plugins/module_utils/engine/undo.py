"""Undo a turn that failed, or end an undo that was cut short."""

from __future__ import annotations

import logging
import os
from typing import Collection, Sequence

from .. import clock, progress
from ..checks import health
from ..config.components import APISERVER
from ..errors import Day2Error, describe
from ..node import files, staleness
from ..node.journal import DONE, UNDONE, Journal, begin_undo, pending, reversal
from . import reload
from .change import DataLoss, Feature
from .host_plan import HostPlan, undoing
from .restart import Restarter

log = logging.getLogger(__name__)

# For a write that the API server had sent to etcd just before it stopped.
_IN_FLIGHT = 1


class _WouldLoseData(Day2Error):
    pass


class Undo:
    def __init__(self, restarter: Restarter, journals: Sequence[Journal], features: Sequence[Feature]) -> None:
        self.restarter, self.host, self.features = restarter, restarter.host, features
        self.journals = [journal for journal in journals if journal.index["entries"]]
        self.back, self._has_parked = HostPlan(), False

    def run(
        self, disturbed: Collection[str], already_down: Collection[str] = (), reloaded: Collection[str] = ()
    ) -> None:
        """Put the old files back, and restart what needs it. Raise if that fails, or would lose data.

        Those in `disturbed` may have started with the change, and those in `reloaded` have loaded it while running.
        Those `already_down` were down before it.
        """
        host = self.host
        try:
            progress.waiting_for("the change to be undone")
            host.observe()
            has_begun = any("undo" in journal.index for journal in self.journals)
            writes, foreign = (pending(self.journals), []) if has_begun else reversal(self.journals)
            back = self.back = undoing(host, writes, foreign, self.features)
            self._require_no_loss(back, has_begun, already_down)
            log.debug("putting back %s; changed by others since: %s", [write.path for write in back.writes], foreign)
            begin_undo(self.journals, back.writes)
            files.place_all(back.files)
            host.observe()
            access = self.restarter.access
            disturbed = [*disturbed, *(name for name in reloaded if not reload.is_proved(access, name, self.features))]
            names = [
                name
                for name in host.restartable
                if name in back.settings or (name in disturbed and self._is_stale_or_unhealthy(name))
            ]
            if self._has_parked and APISERVER not in names:
                names.append(APISERVER)
            if names:
                self.restarter.restart(names, back.settings, files.place_all, already_down)
            for journal in self.journals:
                journal.close(UNDONE)
        except _WouldLoseData:
            raise
        except (Day2Error, OSError) as error:
            log.debug("the undo has failed: %s", describe(error))
            folders = ", ".join(journal.folder for journal in self.journals)
            raise Day2Error(
                f"Undoing the change failed too: {describe(error).rstrip('. ')}. The old files are in {folders}. The"
                " next run tries again; no further host was touched"
            ) from None

    def outcome(self, already_down: Collection[str]) -> str:
        """Describe the state after the undo, as read from the files and the processes."""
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
        """Keep the change if a feature says that undoing it would lose data.

        An undo that has begun cannot turn round. That one goes on, and leaves out only what the feature names.
        """
        for feature in self.features:
            loss = feature.data_loss_on_undo(self.restarter.access, self.host.after(back.writes), self._stop_api)
            if not loss:
                continue
            log.debug("the undo would lose data, says the feature %s: %s", feature.name, loss.reason)
            if not has_begun:
                raise self._keep_change(loss, already_down)
            back.settings.pop(loss.component, None)
            back.files = [write for write in back.files if write.path not in loss.paths]
            back.warnings.append(
                f"{loss.component} on {self.host.name} keeps {loss.description}. If they went back, {loss.reason}."
            )

    def _keep_change(self, loss: DataLoss, already_down: Collection[str]) -> _WouldLoseData:
        """Close the turn as done, start the API server if this undo has stopped it, and return the error to raise."""
        for journal in self.journals:
            journal.close(DONE)
        stays = f"The change stays on {self.host.name}, and no further host was touched. If it went back, {loss.reason}"
        try:
            if self._has_parked:
                self.restarter.restart([APISERVER], {}, files.place_all, already_down)
        except Day2Error as error:
            stays += f". {error}"
        return _WouldLoseData(stays)

    def _stop_api(self) -> None:
        self.restarter.park_api()
        self._has_parked = True
        clock.sleep(_IN_FLIGHT)

    def _is_stale_or_unhealthy(self, name: str) -> bool:
        component = self.host.restartable[name]
        return self.host.live and bool(
            staleness.reason(self.host, component) or health.error_of(self.restarter.access, component)
        )
