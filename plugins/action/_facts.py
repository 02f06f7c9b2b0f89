"""Gather the facts of the host that the task is delegated to, once in a run however many hosts need them."""

from __future__ import annotations

from ansible.errors import AnsibleConnectionFailure

from ..module_utils.records import Json
from ..plugin_utils.actions import Action
from ..plugin_utils.host_facts import GatheredFacts
from ..plugin_utils.origins import plain

# The environment may hold secrets.
_SUBSETS = ["!all", "!env", "network", "hardware", "virtual"]


class ActionModule(Action):
    def act(self, args: Json) -> Json:
        with self.state.held(GatheredFacts, self._task.delegate_to) as gathered:
            if gathered.facts is None:
                gathered.facts = self._gather()
            return {"changed": False, "ansible_facts": gathered.facts}

    def _gather(self) -> Json:
        try:
            result = self.run_module("ansible.legacy.setup", {"gather_subset": _SUBSETS}, self.vars)
        except AnsibleConnectionFailure as error:
            result = {"failed": True, "msg": str(error).strip()}
            self.forget_remote_folder()
        facts = result.get("ansible_facts")
        if result.get("failed") or not isinstance(facts, dict):
            self.warn(f"The facts of {self._task.delegate_to} could not be gathered: {result.get('msg')}")
            return {}
        # A fact of any other name would win over the inventory's variable.
        return {name: value for name, value in plain(facts).items() if name.startswith("ansible_")}
