"""The base of this collection's action plugins. Every result, warning and line of output leaves through it."""

from __future__ import annotations

import gc
from typing import Any, ContextManager, Iterable

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.errors import Day2Error, describe
from ..module_utils.records import Json
from . import voice
from .origins import plain, vaulted_in
from .report.words import printable
from .roll import ledger
from .run_folder import shared_note
from .veil import Veil


class Action(ActionBase):
    """Our own errors become a plain failure."""

    # Whether this is a step towards a roll. If it fails on an etcd or control-plane host, the roll does not start.
    prepares = False

    def run(self, tmp: Any = None, task_vars: Json | None = None) -> Json:
        # This fork ends with its task. A collection would walk, and so copy, all the memory that it has inherited.
        gc.disable()
        result = super().run(tmp, task_vars)
        self.vars = task_vars or {}
        self.host, self.play = self.vars["inventory_hostname"], self._task.get_play()._uuid
        self.veil = Veil(lambda: vaulted_in({**self.vars, "": self._task.get_ds() or {}}))
        # What to tell an operator who waits. With none, another host has the word.
        self.doing: str | None = f"{self.host}: still at work"
        try:
            with voice.breaking_silence(lambda seconds: self.doing and f"{self.doing}, {seconds:.0f}s so far"):
                result.update(self.act(plain(self._task.args)))
        except Day2Error as error:
            result = {**error.result, "failed": True, "msg": str(error)}
        except OSError as error:
            result = {"failed": True, "msg": f"On the controller, {describe(error)}. Correct that, then run again."}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        result = self.veil.drawn_over(result)
        if self.prepares and result.get("failed"):
            with self.ledger() as own:
                own.refused = True
        return result

    def act(self, args: Json) -> Json:
        raise NotImplementedError

    def say(self, lines: Iterable[str]) -> None:
        shown = [printable(self.veil.shown(line)) for line in lines]
        if shown and not self._task.no_log:
            voice.say(shown)

    def warn(self, message: str, verbatim: str = "") -> None:
        """Once in a run, however many hosts come to say it. Ansible would rewrap what is `verbatim`."""
        with shared_note("warned", message, verbatim) as note:
            said, note["said"] = note.get("said"), True
        if not said and verbatim:
            Display().display(f"[WARNING]: {self.veil.shown(message)}\n{verbatim}", color="bright purple", stderr=True)
        elif not said:
            Display().warning(self.veil.shown(message))

    def ledger(self) -> ContextManager[ledger.Ledger]:
        return ledger.kept(self.play, self.host)

    def role_note(self) -> ContextManager[Json]:
        """What the latest role on this host allows its modules. Empty if modules are called without any."""
        return shared_note("role", self.host)

    def roll_note(self, roll: str) -> ContextManager[Json]:
        """Holds `failed`, the host at which a roll stopped."""
        return shared_note("roll", self.play, roll)

    def planned_note(self) -> ContextManager[Json]:
        """For each host that has been planned for, whether its turn will write."""
        return shared_note("planned", self.play)
