"""Action plugins that run a module."""

from __future__ import annotations

import functools
import os
import shlex
import time
from typing import Any, Mapping

from ansible import constants
from ansible.errors import AnsibleConnectionFailure

from ..module_utils import libraries
from ..module_utils.errors import Day2Error
from ..module_utils.node import age
from ..module_utils.node.journal import UNDO_SUFFIX
from ..module_utils.records import Json
from . import addresses, groups, roster
from .actions import Action
from .origins import require_exact_numbers
from .packages import INSTALL, install_command
from .roll import runs, staging
from .run_folder import challenge, run_id, shared_note

_WITHOUT_BACKUPS = ("cert_check", "cert_sign", "etcd_info", "etcd_snapshot", "_cluster_info", "_prove")


class HostAction(Action):
    """Runs a module. If the host lacks a library, it provides that as `preflight` allowed, and tries again."""

    def act(self, args: Json) -> Json:
        roll = args.pop("roll", None)
        if self.halted(roll):
            return {"skipped": True, "msg": "The roll has failed."}
        stages = args.get("stage") and args.get("stage_id") == run_id()
        if stages:
            self.prepares = True
            staging.note(self.play, self.host, under_way=True)
        for option in ("extra_args", "extra_envs", "flags", "settings"):
            require_exact_numbers(self._task.args.get(option), option)
        result = self.call(self._task.action.rpartition(".")[2], args)
        if stages and not result.get("failed"):
            result = self.veil.drawn_over(result)
            with self.ledger() as own:
                own.note_staged(result)
        return self.with_states(result, args) if roll else result

    @functools.cached_property
    def role(self) -> Json:
        with self.role_note() as note:
            return dict(note)

    def halted(self, roll: str | None) -> bool:
        if not roll:
            return False
        with self.roll_note(roll) as note:
            return bool(note.get("failed"))

    def call(self, module: str, args: Json) -> Json:
        args = self.veil.opened({key: value for key, value in args.items() if value is not None})
        if module not in _WITHOUT_BACKUPS:
            args.setdefault("run_id", run_id())
        if module != "discovery_kubeconfig":
            args.setdefault("host_name", self._task.delegate_to or self.host)
            args["controller"] = {**self._about_the_run(args), **args.get("controller", {})}
        result = self._module(module, args)
        allowed = self.role.get("libraries")
        if result.get("missing_libraries") and allowed:
            result = self._with_libraries(module, args, result, allowed)
        if result.get("missing_age") and allowed:
            result = self._with_age(module, args, result, allowed)
        if "host_facts" in result:
            self._take_census(result.pop("host_facts"), args["controller"]["host_facts"] == "peers")
        return result

    def tell(self, result: Json) -> None:
        if result.get("msg") and not result.get("failed") and not result.get("skipped"):
            self.say([f"{self.host}: {result['msg']}"])

    def with_states(self, result: Json, args: Mapping[str, Any]) -> Json:
        """A failure ends with what every host's journal says."""
        if not result.get("failed") and not result.get("unreachable"):
            return result
        play, trusted = self.vars["ansible_play_hosts_all"], groups.turn_takers(self.vars["groups"])
        histories, own = roster.histories(play), args.get("run_id") or run_id()
        undoing = str(args.get("undo_run") or "").split(",")
        ours = {*runs.together(histories, own), *runs.unfinished(histories), own + UNDO_SUFFIX, *undoing}
        kept = runs.keepers(histories, ours)
        named = [host for host in play if host in (*trusted, self.host, *kept)]
        untouched = [host for host in named if host not in histories and host != self.host]
        lines = runs.states(histories, [host for host in named if host not in untouched], ours)
        lines += [f"{', '.join(untouched)}: not reached in this run."] if untouched else []
        if kept and self.role.get("offers_rollback", True):
            lines.append("Run again to finish, or run day2.kubeadm.rollback to put all of it back.")
        return {**result, "msg": "\n".join([str(result.get("msg")).rstrip(), "The hosts' journals say:", *lines])}

    def _about_the_run(self, args: Mapping[str, Any]) -> Json:
        """A role's first call on a host also asks whom else the cluster has."""
        is_first = self.role and not roster.said_by(self.host)
        about: Json = {
            "host_facts": "" if self._task.delegate_to else "peers" if is_first else "own",
            "challenge": challenge(),
            "secrets": self.veil.given,
            "secret_flags": sorted(self.veil.flags),
            "restart_consumers": self.role.get("restart_consumers"),
            "inventory_hosts": groups.inventory_hosts(self.vars["groups"]),
        }
        if args.get("only_for") is not None:
            own = [*args["only_for"], *([self.host] if self._task.delegate_to else [])]
            about["others"] = addresses.of_others(self.vars, own[-1:] if self.role else own)
        return about

    def _take_census(self, census: Any, is_first: bool) -> None:
        roster.note(self.host, census)
        if is_first and isinstance(census, Mapping):
            takers = groups.turn_takers(self.vars["groups"]) if census.get("peers") else []
            known = [name for names in addresses.names_by_host(self.vars, takers).values() for name in names]
            for warning in roster.contradictions(
                self.host, self.vars["groups"], census, [*known, str(census.get("node_name"))]
            ):
                self.warn(warning)

    def _module(self, module: str, args: Json) -> Json:
        if self.veil and (constants.DEFAULT_DEBUG or constants.DEFAULT_KEEP_REMOTE_FILES):
            self.warn("ANSIBLE_DEBUG and ANSIBLE_KEEP_REMOTE_FILES expose the secrets in modules' options.")
        began = time.time()
        result = self.run_module(f"day2.kubeadm.{module}", args, self.vars)
        result.pop("invocation", None)
        # None of our modules sets facts. They would win over the inventory's variables.
        facts = result.pop("ansible_facts", None)
        if isinstance(facts, Mapping) and "discovered_interpreter_python" in facts:
            result["ansible_facts"] = {"discovered_interpreter_python": facts["discovered_interpreter_python"]}
        if isinstance(result.get("clock"), float):
            result["clock_skew"] = round(result["clock"] - min(max(result["clock"], began), time.time()))
        return result

    def _with_libraries(self, module: str, args: Json, failure: Json, allowed: Json) -> Json:
        lasting = allowed["lasting"] and not self.vars["ansible_check_mode"]
        manager, command = failure["interpreter"]["package_manager"], install_command(failure["interpreter"])
        environment = {}
        if allowed["wheelhouse"]:
            environment = {
                libraries.WHEELS: self._upload(allowed["wheelhouse"], failure),
                libraries.KEEP: "1" if lasting else "",
            }
        elif not allowed["install"] or not manager:
            return failure
        elif not lasting:
            environment = {libraries.BORROW: "1"}
        elif not command:
            advice = "The distribution has no packages for that Python, so use its pip or the wheelhouse."
            return {**failure, "msg": f"{failure['msg']} {advice}"}
        else:
            refusal = self._failure_of(command, failure)
            if refusal:
                return refusal
        given = self._task.environment or []
        self._task.environment = [*(given if isinstance(given, list) else [given]), environment]
        result = self._module(module, args)
        return {**result, "changed": True} if lasting and not result.get("missing_libraries") else result

    def _with_age(self, module: str, args: Json, failure: Json, allowed: Json) -> Json:
        own, manager = os.path.join(allowed["wheelhouse"], "age"), failure["interpreter"]["package_manager"]
        if allowed["wheelhouse"] and os.path.isfile(own):
            command = f"install -D -m 700 {shlex.quote(self.upload([own])[0])} {age.PRIVATE}"
        elif allowed["install"] and manager in INSTALL:
            command = f"{INSTALL[manager]} age"
        else:
            return failure
        return self._failure_of(command, failure) or self._module(module, args)

    def _failure_of(self, install: str, failure: Json) -> Json | None:
        status, output = self.run_command(install)
        said = output.strip()[-400:]
        return {**failure, "msg": f"{failure['msg']} It could not install them: {said}"} if status else None

    def _upload(self, wheelhouse: str, failure: Json) -> str:
        from .wheels import choose  # only this needs `packaging`

        return ":".join(self.upload(choose(wheelhouse, failure["interpreter"], failure["missing_libraries"])))


class AskAction(HostAction):
    """For a loop over hosts that could answer. It skips those that are gone, and all once it has its answer."""

    def ask(self, module: str, args: Json) -> Json | None:
        with shared_note("gone", self.task_id, self._task.delegate_to) as note:
            if note:
                return None
        try:
            result = self.call(module, args)
        except AnsibleConnectionFailure as error:
            result = {"unavailable": True, "msg": str(error).strip()}
            self.forget_remote_folder()
        if result.get("unavailable") or result.get("missing_libraries"):
            self.warn(f"{self._task.delegate_to} could not be asked: {result['msg']}")
            with shared_note("gone", self.task_id, self._task.delegate_to) as note:
                note["gone"] = True
            return None
        if result.get("failed"):
            raise Day2Error(result["msg"])
        return result
