"""The base of this collection's action plugins. Every result and warning leaves through it."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.errors import Day2Error, describe
from .origins import plain, vaulted_in
from .run_folder import shared_note
from .veil import Veil


class Action(ActionBase):
    """Our own errors become a plain failure."""

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = super().run(tmp, task_vars)
        self.vars = task_vars or {}
        self.host = self.vars["inventory_hostname"]
        self.veil = Veil(lambda: vaulted_in({**self.vars, "": self.written_args}))
        try:
            result.update(self.act(plain(self._task.args)))
        except Day2Error as error:
            result = {**error.result, "failed": True, "msg": str(error)}
        except OSError as error:
            result = {"failed": True, "msg": f"On the controller, {describe(error)}. Correct that, then run again."}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        return self.veil.drawn_over(result)

    def act(self, args: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    @property
    def written_args(self) -> Any:
        """The task as it stands in its file."""
        return self._task.get_ds() or {}

    def warn(self, message: str, verbatim: str = "") -> None:
        """Once in a run, however many hosts come to say it. Ansible would rewrap what is `verbatim`."""
        with shared_note("warned", message, verbatim) as note:
            said, note["said"] = note.get("said"), True
        if not said and verbatim:
            Display().display(f"[WARNING]: {self.veil.shown(message)}\n{verbatim}", color="bright purple", stderr=True)
        elif not said:
            Display().warning(self.veil.shown(message))

    def registered(self, name: str, hosts: list[str]) -> dict[str, dict[str, Any]]:
        """What these hosts have registered under a name, if they have."""
        found = {host: self.vars["hostvars"][host].get(name) for host in hosts}
        return {host: result for host, result in found.items() if result and not result.get("skipped")}

    def roll_note(self, roll: str) -> Any:
        """Holds `failed`, the host at which a roll stopped."""
        return shared_note("roll", self._task.get_play()._uuid, roll)

    def planned_note(self) -> Any:
        """For each host that has been planned for, whether its turn will write."""
        return shared_note("planned", self._task.get_play()._uuid)
