"""Base classes of this collection's action plugins."""

from __future__ import annotations

import os
import time
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils import libraries
from ..module_utils.errors import Day2Error, describe
from .run_folder import run_id, shared_note

_INSTALL = {
    "apt-get": "export DEBIAN_FRONTEND=noninteractive; apt-get -q update; "
    "apt-get -qy -o DPkg::Lock::Timeout=120 install --no-install-recommends python3-cryptography python3-yaml",
    "dnf": "dnf -qy install python3-cryptography python3-pyyaml",
    "yum": "yum -qy install python3-cryptography python3-pyyaml",
    "zypper": "zypper -nq install python3-cryptography python3-PyYAML",
}
_WITHOUT_BACKUPS = ("cert_check", "cert_sign", "etcd_info", "etcd_snapshot", "_cluster_info", "_prove")


class Action(ActionBase):
    """Our own errors become a plain failure."""

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = super().run(tmp, task_vars)
        self.vars = task_vars or {}
        self.host = self.vars["inventory_hostname"]
        try:
            return {**result, **self.act(dict(self._task.args))}
        except Day2Error as error:
            return {**error.result, "failed": True, "msg": str(error)}
        except OSError as error:
            return {"failed": True, "msg": f"On the controller, {describe(error)}. Correct that, then run again."}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def act(self, args: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    @staticmethod
    def warn(message: str) -> None:
        Display().warning(message)

    def registered(self, name: str, hosts: list[str]) -> dict[str, dict[str, Any]]:
        """What these hosts have registered under a name, if they have."""
        found = {host: self.vars["hostvars"][host].get(name) for host in hosts}
        return {host: result for host, result in found.items() if result and not result.get("skipped")}

    def roll_note(self, roll: str) -> Any:
        """Holds `failed`, the host at which a roll stopped."""
        return shared_note("roll", self._task.get_play()._uuid, roll)


class HostAction(Action):
    """Runs a module. If the host lacks a library, it provides that as `preflight` allowed, and tries again."""

    def act(self, args: dict[str, Any]) -> dict[str, Any]:
        if self.halted(args.pop("roll", None)):
            return {"skipped": True, "msg": "The roll has failed."}
        return self.call(self._task.action.rpartition(".")[2], args)

    def halted(self, roll: str | None) -> bool:
        if not roll:
            return False
        with self.roll_note(roll) as note:
            return bool(note.get("failed"))

    def call(self, module: str, args: dict[str, Any]) -> dict[str, Any]:
        args = {key: value for key, value in args.items() if value is not None}
        if module not in _WITHOUT_BACKUPS:
            args.setdefault("run_id", run_id())
        if module != "discovery_kubeconfig":
            args.setdefault("host_name", self._task.delegate_to or self.host)
        result = self._module(module, args)
        allowed = self.vars.get("__day2", {}).get("libraries")
        if result.get("missing_libraries") and allowed:
            result = self._with_libraries(module, args, result, allowed)
        return result

    def _module(self, module: str, args: dict[str, Any]) -> dict[str, Any]:
        began = time.time()
        result = self._execute_module(f"day2.kubeadm.{module}", args, task_vars=self.vars)
        if "clock" in result:
            result["clock_skew"] = round(result["clock"] - min(max(result["clock"], began), time.time()))
        return dict(result)

    def _with_libraries(
        self, module: str, args: dict[str, Any], failure: dict[str, Any], allowed: dict[str, Any]
    ) -> dict[str, Any]:
        lasting = allowed["lasting"] and not self.vars["ansible_check_mode"]
        manager = failure["interpreter"]["package_manager"]
        environment = {}
        if allowed["wheelhouse"]:
            environment = {
                libraries.WHEELS: self._upload(allowed["wheelhouse"], failure),
                libraries.KEEP: "1" if lasting else "",
            }
        elif not allowed["install"] or not manager:
            return failure
        elif lasting:
            done = self._low_level_execute_command(_INSTALL[manager], sudoable=True)
            if done["rc"]:
                said = (done["stderr"] + done["stdout"]).strip()[-400:]
                return {**failure, "msg": f"{failure['msg']} {manager} could not install them: {said}"}
        else:
            environment = {libraries.BORROW: "1"}
        given = self._task.environment or []
        self._task.environment = [*(given if isinstance(given, list) else [given]), environment]
        result = self._module(module, args)
        return {**result, "changed": True} if lasting and not result.get("missing_libraries") else result

    def _upload(self, wheelhouse: str, failure: dict[str, Any]) -> str:
        from .wheels import choose  # few runs need it

        shell = self._connection._shell
        folder = shell.tmpdir or self._make_tmp_path()
        paths = []
        for wheel in choose(wheelhouse, failure["interpreter"], failure["missing_libraries"]):
            paths.append(shell.join_path(folder, os.path.basename(wheel)))
            self._transfer_file(wheel, paths[-1])
        self._fixup_perms2([folder, *paths])
        return ":".join(paths)


class TurnAction(HostAction):
    """One host at a time, and none after a failure, whatever the play's strategy and ignore_errors say."""

    def act(self, args: dict[str, Any]) -> dict[str, Any]:
        roll = args.pop("roll", None) or self._task._uuid
        if self._task.check_mode:
            return super().act(args)
        with self.roll_note(roll) as note:
            if note.get("failed"):
                return {
                    "failed": True,
                    "restarted": [],
                    "msg": f"Halted: the roll failed on {note['failed']}, so {self.host} was not touched.",
                }
            if not args.get("parallel"):
                note["failed"] = self.host
                result = super().act(args)
                note["failed"] = self.host if result.get("failed") else None
                return result
        result = super().act(args)
        if result.get("failed") and result.get("changed"):
            with self.roll_note(roll) as note:
                note["failed"] = self.host
        return result


class AskAction(HostAction):
    """For a loop over hosts that could answer. It skips those that are gone, and all once it has its answer."""

    def ask(self, module: str, args: dict[str, Any]) -> dict[str, Any] | None:
        with shared_note("gone", self._task._uuid, self._task.delegate_to) as note:
            if note:
                return None
        try:
            result = self.call(module, args)
        except AnsibleConnectionFailure as error:
            result = {"unavailable": True, "msg": str(error).strip()}
            self._connection._shell.tmpdir = None
        if result.get("unavailable") or result.get("missing_libraries"):
            self.warn(f"{self._task.delegate_to} could not be asked: {result['msg']}")
            with shared_note("gone", self._task._uuid, self._task.delegate_to) as note:
                note["gone"] = True
            return None
        if result.get("failed"):
            raise Day2Error(result["msg"])
        return result
