"""The base of the action plugins that call modules on a host. It is the driver's `Link`."""

from __future__ import annotations

import contextlib
import functools
import re
import textwrap
import time
from pathlib import Path
from typing import Any, Iterable, Mapping, Sequence

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..module_utils.errors import Day2Error
from ..module_utils.node.processes import BOOT_ID
from ..module_utils.node.state import DEFAULT_DIR
from ..module_utils.records import Json, fits
from . import addresses, host_facts, provisioning
from .actions import Action
from .driver.steps import Call, has_failed
from .driver.teams import LatestRole
from .host_facts import HostFacts
from .origins import plain
from .settings.host import HostSettings
from .transfer import uncompressed

PUBLIC_MODULES = {path.stem for path in Path(__file__).parents[1].glob("modules/[a-z]*.py")}
# This one works on a node that has not joined, so it takes none of the options about the host.
_STANDALONE = "discovery_kubeconfig"
# Under these keys a result has what Ansible itself acts on, and may have objects of its own.
_FOR_ANSIBLE = ("warnings", "deprecations", "ansible_facts")


class HostAction(Action):
    # The controller's words for the step, for the host's debug log.
    title = ""
    _waiting_file = ""

    @property
    def target(self) -> str:
        return str(plain(self._task.delegate_to or self.host))

    @functools.cached_property
    def for_ansible(self) -> Json:
        """What the calls of this task have returned for Ansible itself."""
        return {}

    @functools.cached_property
    def role(self) -> LatestRole:
        return self.state.read(LatestRole, self.host)

    @functools.cached_property
    def host_settings(self) -> HostSettings | None:
        """Those of the latest role on the target, or else on this host. None if a module is called without any."""
        own = self.state.read(LatestRole, self.target).settings.get(HostSettings) or self.role.settings.get(
            HostSettings
        )
        return own if isinstance(own, HostSettings) else None

    def call(self, call: Call) -> Json:
        folders = self.host_settings.folders if self.host_settings else {}
        if call.module == _STANDALONE:
            folders = {key: value for key, value in folders.items() if key == "state_dir"}
        options = {**folders, **call.options}
        if call.preview:
            options["controller"] = {**options.get("controller", {}), "preview": True}
        answer = self.guarded(lambda: self.run_with_facts(call.module, options))
        self._keep_for_ansible(answer)
        answer = self.redactor.redacted(plain({key: each for key, each in answer.items() if key != "exception"}))
        if call.shape and not has_failed(answer) and not fits(answer, call.shape):
            text = f"Its answer is not what {call.module} gives. Check what runs as Python on this host."
            return {"failed": True, "msg": text}
        diffs = answer.pop("diff", None) or []
        if call.has_diff:
            answer["diff"] = diffs if isinstance(diffs, list) else [diffs]
        if call.preview:
            answer["would_change"] = bool(answer.pop("changed", False))
        answer["printed"] = bool(call.prints and answer.get("msg") and not has_failed(answer))
        if answer["printed"]:
            self.say([f"{self.target}: {answer['msg']}"])
        return answer

    def run_with_facts(self, module: str, options: Json) -> Json:
        """Run a public module or a step, with what it needs to know of the run, and note what the host says of itself.

        If the host lacks a library, provide that as the latest role allows, and try again.
        """
        options = self.redactor.unsealed({key: value for key, value in options.items() if value is not None})
        if module == _STANDALONE:
            options = {"run_id": self.state.identity.run_id, **options}
            options.pop("controller", None)
        else:
            about = {**self._about_the_run(options), **options.pop("controller", {})}
            own = options if module in PUBLIC_MODULES else _for_step(module, options)
            options = {"host_name": self.target, **own, "controller": about}
        again = functools.partial(self._run_module, module if module in PUBLIC_MODULES else "_step", options)
        try:
            result = again({})
            if result.get("missing_libraries") and self.host_settings:
                is_lasting = not self.role.is_read_only and not self.check_mode
                result = provisioning.with_libraries(self, self.host_settings, result, is_lasting, again)
            if result.get("missing_age") and self.host_settings:
                result = provisioning.with_age(self, self.host_settings, result, again)
        except AnsibleConnectionFailure:
            # What it has said before may no longer hold.
            if not self._task.delegate_to:
                self.state.write(HostFacts(), self.host)
            raise
        if "host_facts" in result:
            self._note_facts(HostFacts.of(plain(result.pop("host_facts"))))
        return result

    def boot_id(self) -> str:
        try:
            # A connection that is kept open from before a reboot would hang.
            self._connection.reset()
            printed = self.run_command(f"cat {BOOT_ID}")[1]
        except AnsibleError:
            return ""
        return "".join(re.findall(r"(?m)^([0-9a-f-]{36})\s*$", printed)[-1:])

    def note_secrets(self, values: Iterable[str]) -> None:
        self.redactor.give(values)

    def send(self, paths: Sequence[str]) -> None:
        self._transfer(lambda: self.upload(paths))

    def fetch(self, remote: str, local: str) -> None:
        # Ansible's own module fetch would hold the whole file in memory.
        self._transfer(lambda: self._connection.fetch_file(remote, local))

    def waiting_for(self) -> str:
        path = self._waiting_file
        return textwrap.shorten(self.read_while_busy(path), 200, placeholder=" ...") if path else ""

    def _transfer(self, copy: Any) -> None:
        try:
            with uncompressed(self._connection):
                copy()
        except AnsibleConnectionFailure:
            raise
        except AnsibleError as error:
            raise Day2Error(str(error)) from None

    def _about_the_run(self, options: Mapping[str, Any]) -> Json:
        """Return the option `controller`. A role's first call on a host also asks whom else the cluster has."""
        is_first = self.host_settings and not self.state.read(HostFacts, self.host)
        about: Json = {
            "run_id": self.state.identity.run_id,
            "title": self.title,
            "host_facts": "" if self._task.delegate_to else "peers" if is_first else "own",
            "challenge": self.state.identity.challenge,
            "secrets": self.redactor.given,
            "secret_flags": sorted(self.redactor.flags),
            "restart_consumers": self.host_settings.restart_consumers if self.host_settings else None,
            "inventory_hosts": self.inventory.expected_members(),
        }
        if options.get("only_for") is not None:
            own = [*options["only_for"], *([self.host] if self._task.delegate_to else [])]
            about["others"] = addresses.of_others(self, own[-1:] if self.role.team else own)
        return about

    def _note_facts(self, facts: HostFacts) -> None:
        is_first = self.host_settings and not self.state.read(HostFacts, self.host)
        self.state.write(facts, self.host)
        if is_first and facts:
            trusted = addresses.names_by_host(self, self.inventory.etcd_and_control_plane if facts.peers else [])
            known = [facts.node_name, *(name for names in trusted.values() for name in names)]
            for warning in host_facts.contradictions(self.host, self.inventory, facts, known):
                self.warn(warning)

    def _run_module(self, module: str, options: Json, environment: Json) -> Json:
        if self.redactor and (constants.DEFAULT_DEBUG or constants.DEFAULT_KEEP_REMOTE_FILES):
            self.warn("ANSIBLE_DEBUG and ANSIBLE_KEEP_REMOTE_FILES expose the secrets in modules' options.")
        if environment:
            given = self._task.environment or []
            self._task.environment = [*(given if isinstance(given, list) else [given]), environment]
        run_id = options.get("run_id") or self.state.identity.run_id
        self._waiting_file = "" if self.check_mode else f"{options.get('state_dir', DEFAULT_DIR)}/logs/{run_id}.waiting"
        # Mitogen fetches Ansible's libraries during the first call to a host, and a second call at that moment can
        # hang. Several hosts may ask one peer at once, so the others wait for that first call.
        fetching = self.state.first_alone("call", self.target) if self.is_under_mitogen else contextlib.nullcontext()
        try:
            with fetching:
                began = time.time()
                result = self.run_module(f"day2.kubeadm.{module}", options, self.vars)
        finally:
            self._waiting_file = ""
        result.pop("invocation", None)
        # None of our modules sets facts. They would win over the inventory's variables.
        facts = result.pop("ansible_facts", None)
        if isinstance(facts, Mapping) and "discovered_interpreter_python" in facts:
            result["ansible_facts"] = {"discovered_interpreter_python": facts["discovered_interpreter_python"]}
        result.pop("clock_skew", None)
        if isinstance(result.get("clock"), float):
            result["clock_skew"] = round(result["clock"] - min(max(result["clock"], began), time.time()))
        return result

    def _keep_for_ansible(self, answer: Json) -> None:
        for key in _FOR_ANSIBLE:
            value = answer.pop(key, None)
            if isinstance(value, list):
                self.for_ansible[key] = [*self.for_ansible.get(key, []), *value]
            elif value and not self._task.delegate_to:
                self.for_ansible[key] = value


def _for_step(name: str, options: Json) -> Json:
    """Return the options of the module _step."""
    folders: Json = {
        key: options.pop(key) for key in ("kubernetes_dir", "state_dir", "etcd_cert_dir") if key in options
    }
    return {**folders, "name": name, "options": options}
