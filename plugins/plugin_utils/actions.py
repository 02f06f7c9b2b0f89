"""The base of this collection's action plugins. Every result, warning and line of output leaves through it."""

from __future__ import annotations

import traceback
from typing import Any, ContextManager, Iterable

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.utils.display import Display

from ..module_utils.errors import Day2Error, describe
from ..module_utils.records import Json
from . import voice
from .ansible_compat import ActionCompat
from .origins import plain, vaulted_in
from .report.words import printable
from .roll import ledger, staging
from .run_folder import shared_note
from .veil import Veil


class Action(ActionCompat):
    """Every error becomes a plain failure, with its secrets masked."""

    # Whether this is a step towards a roll. If it fails on any host, the roll does not start.
    prepares = False

    def run(self, tmp: Any = None, task_vars: Json | None = None) -> Json:
        result = super().run(tmp, task_vars)
        self.vars = task_vars or {}
        self.host, self.play = self.vars["inventory_hostname"], self.play_id
        refusal = self.why_secrets_would_show()
        if refusal:
            return {"failed": True, "msg": refusal}
        self.veil = Veil(self._vaulted)
        # What to tell an operator who waits. With none, another host has the word.
        self.doing: str | None = f"{self.host}: still at work"
        result = self.veil.drawn_over({**result, **self._outcome()})
        if self.prepares and result.get("failed"):
            with self.ledger() as own:
                own.refused = True
        return result

    def _vaulted(self) -> set[str]:
        return vaulted_in({**self.vars, "": self._task.get_ds() or {}}, self.has_vault_password, self.json_files())

    def _outcome(self) -> Json:
        try:
            with voice.breaking_silence(lambda seconds: self.doing and f"{self.doing}, {seconds:.0f}s so far"):
                return self.act(plain(self._task.args))
        except AnsibleConnectionFailure:
            staging.note(self.play, self.host, under_way=False)
            raise
        except Day2Error as error:
            return {**error.result, "failed": True, "msg": str(error)}
        except AnsibleError as error:
            return {"failed": True, "msg": f"{str(error).strip().rstrip('.')}. Correct that, then run again."}
        except OSError as error:
            return {"failed": True, "msg": f"On the controller, {describe(error)}. Correct that, then run again."}
        except Exception as error:
            return {
                "failed": True,
                "msg": f"This task has met an unexpected {type(error).__name__} on the controller: {describe(error)}."
                " Run day2.kubeadm.check to see where the hosts stand, and report the fault.",
                "exception": traceback.format_exc(),
            }
        finally:
            self.remove_remote_folder()

    def act(self, args: Json) -> Json:
        raise NotImplementedError

    @property
    def strategy(self) -> str:
        return str(self._task.get_play().strategy.rpartition(".")[2])

    @property
    def hosts_keep_in_step(self) -> bool:
        """Whether all hosts end a task before any starts the next, as under linear, debug and mitogen_linear."""
        return not self.strategy.endswith(("free", "host_pinned"))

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
