"""Runs the modules that restart something. meta/runtime.yml says which.

One host at a time, and none after a failure, whatever the play's strategy and ignore_errors say.
"""

from __future__ import annotations

from dataclasses import asdict

from ansible.errors import AnsibleConnectionFailure

from ..module_utils.config.components import APISERVER
from ..module_utils.records import Json
from ..plugin_utils import roster
from ..plugin_utils.host_actions import HostAction
from ..plugin_utils.roll import ledger, pause, runs, telling
from ..plugin_utils.run_folder import run_id


class ActionModule(HostAction):
    def act(self, args: Json) -> Json:
        if args.get("stage"):
            return super().act({**self._folders_of_the_turn(), **args})
        if args.get("survey") and args.get("stage_id") == run_id():
            return self._survey(args)
        roll = args.pop("roll", None)
        part = (ledger.read(self.play, self.host).part if roll and args.get("stage_id") == run_id() else None) or {}
        if not self._task.check_mode:
            return self._in_order(roll or self.task_id, args, part)
        result = super().act(args)
        if part and not result.get("failed"):
            self._note_taken(result, part)
        return result

    def call(self, module: str, args: Json) -> Json:
        has_hook = bool(ledger.read(self.play, self.host).pacing.get("before"))
        return super().call(module, {**args, "controller": {**args.get("controller", {}), "has_hook": has_hook}})

    def _folders_of_the_turn(self) -> Json:
        """A wish must wait where the turn will look, even if the play's module_defaults say that only for the turn."""
        layers = self._templar.template(self._task.module_defaults or [])
        given = (each for layer in layers for each in layer.get("day2.kubeadm.component_restart", {}).items())
        return {key: str(value) for key, value in given if key in ("kubernetes_dir", "state_dir")}

    def _survey(self, args: Json) -> Json:
        self.prepares = True
        about = {"expects_drain": ledger.read(self.play, self.host).pacing.get("drains")}
        result = self.veil.drawn_over(super().act({**args, "controller": about}))
        if not result.get("failed"):
            survey = ledger.survey_in(result)
            with self.ledger() as own:
                # In check mode nothing was really staged.
                survey.why = {**survey.why, **own.staged} if self.vars["ansible_check_mode"] else survey.why
                survey.changed = bool(survey.changed or survey.why)
                own.survey = asdict(survey)
        return result

    def _in_order(self, roll: str, args: Json, part: Json) -> Json:
        self.doing = None
        with self.roll_note(roll) as note:
            if note.get("failed"):
                return {
                    "failed": True,
                    "restarted": [],
                    "msg": f"Halted: the roll failed on {note['failed']}, so {self.host} was not touched.",
                }
            if not args.get("parallel"):
                note["failed"] = self.host
                result = self._turn(args, part)
                note["failed"] = self.host if result.get("failed") or result.get("unreachable") else None
                return result
        result = self._turn(args, part)
        if result.get("failed") and result.get("changed"):
            with self.roll_note(roll) as note:
                note["failed"] = self.host
        return result

    def _turn(self, args: Json, part: Json) -> Json:
        """Its journal notes who else is to get a turn, so that a later run can tell if this one was finished."""
        hosts = self.vars["ansible_play_hosts_all"]
        with self.planned_note() as known:
            unheard = [runs.PERHAPS + host for host in hosts if host not in known]
            planned = [*(host for host in known if known[host]), *unheard] if not args.get("parallel") else []
        self.doing = f"{self.host}: {part.get('place') or 'in its turn'}"
        if part.get("place"):
            pause.wait(lambda text: self.say([f"{self.host}: {text}"]))
            self.say([f"{self.doing}: {part['task']}"])
        try:
            about = {"planned": planned, "canary": part.get("canary")}
            result = self.with_states(super().act({**args, "controller": about}), args)
        except AnsibleConnectionFailure as error:
            self.forget_remote_folder()
            roster.note(self.host, {})
            lost = f"{error} A turn that has begun goes on by itself, and the next run finishes or undoes it."
            return self.with_states({"unreachable": True, "msg": lost}, args)
        if part and not result.get("failed"):
            self._note_taken(result, part)
        return result

    def _note_taken(self, result: Json, part: Json) -> None:
        done = ledger.survey_in(result)
        self.say([f"{self.host}: {result.get('msg')}"])
        with ledger.kept(self.play, self.host, for_next_roll=False) as own:
            own.part = {**part, "done": telling.task(done, past=True), "wrote": bool(result.get("backup"))}
            if own.undo_run:
                own.lasting.update(self.veil.drawn_over(dict(result)).get("lasting", {}))
        if part["place"]:
            pause.begin(own.pacing["pause"] if own.pacing["always_pauses"] or APISERVER in done.restarted else 0)
