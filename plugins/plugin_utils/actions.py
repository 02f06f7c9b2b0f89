"""The base of this collection's action plugins. Every result, warning and line of output leaves through it."""

from __future__ import annotations

import functools
import traceback
from typing import Any, Callable, Iterable

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.utils.display import Display

from ..module_utils.errors import Day2Error, FormatError, describe
from ..module_utils.records import Json
from . import output
from .ansible_compat import ActionCompat
from .driver.driver import unexpected
from .inventory import Inventory
from .origins import plain, vaulted_in
from .redactor import Redactor
from .report.words import printable
from .run_state import RunState
from .settings.evaluation import Evaluator
from .settings.variables import Variables


class Action(ActionCompat):
    """Every error becomes a plain failure, with its secrets masked. This is the driver's `Controller`."""

    def run(self, tmp: Any = None, task_vars: Json | None = None) -> Json:
        result = super().run(tmp, task_vars)
        self.vars = task_vars or {}
        self.host, self.play = plain(self.vars["inventory_hostname"]), self.play_id
        self.check_mode = bool(self._task.check_mode)
        refusal = self.why_secrets_would_show()
        if refusal:
            return {"failed": True, "msg": refusal}
        self.state = RunState(constants.DEFAULT_LOCAL_TMP)
        self.redactor = Redactor(self.state, self._vaulted)
        self.activity: str | None = None
        try:
            with output.showing_progress(self.state, lambda: self.activity, self._say_progress):
                outcome = self.guarded(lambda: self.act(plain(self._task.args)))
        finally:
            self.remove_remote_folder()
        return self.redactor.redacted({**result, **outcome})

    def act(self, args: Json) -> Json:
        raise NotImplementedError

    def guarded(self, work: Callable[[], Json]) -> Json:
        """Return the work's result, or whatever it raises as a failure."""
        try:
            return work()
        except AnsibleConnectionFailure as error:
            self.forget_remote_folder()
            return {"unreachable": True, "msg": str(error).strip()}
        except Day2Error as error:
            return {**error.result, "failed": True, "msg": str(error)}
        except AnsibleError as error:
            return {"failed": True, "msg": f"{str(error).strip().rstrip('.')}. Correct that, then run again."}
        except OSError as error:
            return {"failed": True, "msg": f"On the controller, {describe(error)}. Correct that, then run again."}
        except Exception as error:
            Display().vvv(self.redactor.shown(traceback.format_exc()))
            return {"failed": True, "msg": unexpected(error)}

    @functools.cached_property
    def inventory(self) -> Inventory:
        return Inventory.of(plain(self.vars["groups"]))

    @functools.cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self._templar, self.vars, self.redactor, self.host in self.inventory.etcd_and_control_plane)

    @functools.cached_property
    def variables(self) -> Variables:
        return Variables(self.evaluator.value, self.evaluator.source, self._unvault, self.search_folders())

    def folders_in_defaults(self) -> dict[str, str]:
        """Return the folders that the play's module_defaults give to any of our modules. They hold for all of them."""
        layers = self._templar.template(self._task.module_defaults or [])
        ours = (options for layer in layers for name, options in layer.items() if name.startswith("day2.kubeadm."))
        return {key: plain(each[key]) for each in ours for key in ("kubernetes_dir", "state_dir") if key in each}

    def say(self, lines: Iterable[str]) -> None:
        shown = [printable(self.redactor.shown(line)) for line in lines]
        if shown and not self._task.no_log:
            output.say(shown)

    def warn(self, message: str, verbatim: str = "") -> None:
        """Warn once in a run, however many hosts come to say it. Ansible would rewrap what is `verbatim`."""
        if not self.state.is_first("warning", message, verbatim):
            return
        if verbatim:
            text = f"[WARNING]: {self.redactor.shown(message)}\n{verbatim}"
            Display().display(text, color="bright purple", stderr=True)
        else:
            Display().warning(self.redactor.shown(message))

    def waiting_for(self) -> str:
        """Return what the host is waiting for, if that is known."""
        return ""

    def _say_progress(self, seconds: float) -> None:
        activity, waiting = self.activity, self.waiting_for()
        if activity and activity == self.activity and not self._task.no_log:
            output.say([printable(f"{activity}, {seconds:.0f}s so far" + (f", {waiting}" if waiting else ""))])

    def _vaulted(self) -> set[str]:
        return vaulted_in({**self.vars, "": self._task.get_ds() or {}}, self.has_vault_password, self.json_files())

    def _unvault(self, data: bytes) -> bytes:
        try:
            return self.decrypt(data)
        except AnsibleError:
            raise FormatError("it is vaulted, and no password opens it. Give the right one") from None
