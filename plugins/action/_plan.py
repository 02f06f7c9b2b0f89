"""Makes the plan, shows it, and gives each host its part. The first host to come does that for all that are ready."""

from __future__ import annotations

import time

from ..module_utils.config.components import KUBELET
from ..module_utils.config.consumers import KUBE_VIP
from ..module_utils.engine.outcome import Survey
from ..module_utils.errors import Day2Error
from ..module_utils.node import files
from ..module_utils.records import Json, fits, record
from ..plugin_utils import groups, roster
from ..plugin_utils.actions import Action
from ..plugin_utils.report.words import some
from ..plugin_utils.roll import ledger, staging, telling
from ..plugin_utils.roll.ledger import Ledger
from ..plugin_utils.roll.plan import Plan, plan_for, slots
from ..plugin_utils.roll.runs import CONFIG_MAP
from ..plugin_utils.run_folder import run_id, shared_note


class ActionModule(Action):
    _requires_connection = False

    def act(self, args: Json) -> Json:
        with shared_note("plan") as whole:
            own = ledger.read(self.play, self.host)
            if not own.part and not own.deferred and not own.refused:
                self._plan_for_all(args, whole)
                own = ledger.read(self.play, self.host)
        part, survey = own.part or {}, record(Survey, own.survey or {})
        if own.refused or (own.work and part.get("refusal")):
            raise Day2Error(part.get("refusal") or _refused_by(self.host))
        staging.note(self.play, self.host, under_way=False)
        with self.planned_note() as planned:
            planned[self.host] = bool(survey.topics or own.staged)
            planned[CONFIG_MAP] = planned.get(CONFIG_MAP) or bool(args["persists"] and own.flags)
        if survey.changed:
            # What this host has said of its settings is about to be outdated.
            with shared_note("persist", self.play) as reports:
                reports.pop(self.host, None)
        if own.deferred and survey.changed:
            # Only a change notifies the handler.
            return {"acts": False, "changed": True, "deferred": True}
        takes_turn = self.host in groups.turn_takers(self.vars["groups"])
        return {
            "acts": bool(survey.changed or args["recovers"] or args["copies"]),
            "has_turn": survey.changed,
            **{key: part.get(key, []) for key in ("turns", "batches", "hooked")},
            "slot": part.get("slot", ""),
            "entry": part.get("entry", {}),
            "in_batch": not part.get("place"),
            "revive": part.get("revive", False) and takes_turn,
            # What was down before, and is not restarted, is not this run's to prove.
            "not_ours": [] if args["recovers"] else sorted(set(survey.down) - set(survey.restarted)),
        }

    def _plan_for_all(self, args: Json, whole: Json) -> None:
        """`whole` gathers the plans of all batches and roles of this run."""
        takers, batch = groups.turn_takers(self.vars["groups"]), self.vars["ansible_play_batch"]
        ledgers = {host: ledger.read(self.play, host) for host in dict.fromkeys([*takers, *batch]) if host in batch}
        ready = {host: each for host, each in ledgers.items() if _is_ready(each)}
        surveys = {host: record(Survey, each.survey or {}) for host, each in ready.items()}
        canary = next(filter(None, (each.pacing.get("canary") for each in ready.values())), None)
        plan, refusal = Plan([]), ""
        try:
            # A worker must not keep a cluster from being revived, or a change from being undone.
            repairs = args["revives"] or any(each.undo_run for each in ready.values())
            failed = [host for host in staging.failed_hosts(self.play, self.vars) if host in takers or not repairs]
            if failed:
                raise Day2Error(_refused_by(some(failed)))
            watches = bool(canary and not whole.get(self.task_id))
            plan = plan_for(surveys, set(ready) - set(takers), args["revives"], watches)
            # Under `serial`, this task makes a plan for each batch.
            whole[self.task_id] = whole.get(self.task_id) or any(turn.is_canary for turn in plan.turns)
            self._show(plan, args["file"], whole)
            self._name_idle_consumers()
        except Day2Error as error:
            refusal = str(error)
        except OSError as error:
            refusal = f"day2_plan_file ({args['file']}) cannot be written: {error.strerror}. Nothing was changed."
        order = [turn.host for turn in plan.turns if not turn.in_batch]
        turns = {turn.host: turn for turn in plan.turns}
        is_hooked = any(ready[host].pacing.get(key) for host in turns for key in ("before", "after"))
        # A kubelet's proof follows its turn, and must come before the next batch.
        has_steps = is_hooked or any(turn.survey.changes.get(KUBELET) for turn in plan.turns)
        slot_of = slots(plan, int(args["worker_batch"]) if has_steps else 0)
        steps = list(dict.fromkeys(slot_of.values()))
        shared = {"hooked": steps} if is_hooked else {"turns": order, "batches": steps[len(order) :]}
        for host, survey in surveys.items():
            with ledger.kept(self.play, host) as theirs:
                theirs.part = {
                    **shared,
                    "refusal": refusal,
                    "revive": plan.revive,
                    "slot": slot_of.get(host, ""),
                    "place": f"turn {order.index(host) + 1} of {len(order)}" if host in order else "",
                    "task": telling.task(survey),
                    "entry": telling.entry(turns[host]) if host in turns else {},
                    "canary": canary if host in turns and turns[host].is_canary else None,
                }
        with shared_note("summary", self.play) as summary:
            summary["awaited"] = [*summary.get("awaited", []), *(turn.host for turn in plan.turns if not refusal)]
            summary.setdefault("began", time.time())

    def _name_idle_consumers(self) -> None:
        with self.role_note() as role:
            asked = {each["name"] for each in role.get("restart_consumers", [])} - {KUBE_VIP}
        said = [roster.said_by(host).get("consumers") for host in groups.cluster(self.vars["groups"])] if asked else []
        # A host that has not been heard may have any of them.
        for name in sorted(asked) if all(fits(each, [str]) for each in said) else ():
            if not any(name in each for each in said if each):
                self.warn(
                    f"No host has a static pod or unit {name} that names a certificate or kubeconfig. In"
                    " day2_restart_consumers, correct the name or give its files."
                )

    def _show(self, plan: Plan, path: str, whole: Json) -> None:
        whole["turns"] = [*whole.get("turns", []), *map(telling.entry, plan.turns)]
        if path:
            files.place(files.write_to(path, telling.plan_json(run_id(), whole["turns"]).encode(), 0o644))
        if plan.turns or not whole["turns"]:
            self.say(telling.plan_lines(plan, run_id(), self._task.check_mode))


def _is_ready(own: Ledger) -> bool:
    """Under the strategy free, a host that is behind gets a plan of its own later."""
    has_said_all = own.work is False or (own.work and own.survey)
    return bool(has_said_all and not own.part and not own.deferred and not own.refused)


def _refused_by(hosts: str) -> str:
    return (
        f"Not starting the roll, because {hosts} refused or failed (see above). Nothing was changed. Correct that, or"
        " go round it with --limit, and run again."
    )
