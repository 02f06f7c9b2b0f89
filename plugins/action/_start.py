"""Read and check a host's variables for one operation, and join the hosts that run it together.

It may first ask for facts, and is then called once more.
"""

from __future__ import annotations

from ..module_utils.errors import Day2Error
from ..module_utils.records import Json
from ..plugin_utils import addresses
from ..plugin_utils.actions import Action
from ..plugin_utils.ansible_compat import finds_places
from ..plugin_utils.driver import teams
from ..plugin_utils.driver.catalog import OPERATIONS
from ..plugin_utils.driver.operation import Operation
from ..plugin_utils.driver.teams import LatestRole, SettingsResult, Team
from ..plugin_utils.origins import plain
from ..plugin_utils.report.words import some
from ..plugin_utils.settings.base import Settings, Source
from ..plugin_utils.settings.rollout import Rollout
from ..plugin_utils.settings.spelling import misspelt
from ..plugin_utils.settings.tags import selected_parts

_NO_PLACES = (
    "With this ansible-core, a flag's value that YAML misreads, such as 1.30 or 0644, cannot be noticed. Put numbers in"
    " quotes, or use an ansible-core that docs/versions.md lists."
)


class ActionModule(Action):
    _requires_connection = False

    def act(self, args: Json) -> Json:
        self._has_facts = bool(args.get("has_facts"))
        # The control-plane hosts whose address needs their facts.
        self._unsure: list[str] = []
        if not self._has_facts:
            self._join(args["operation"])
        name = self.state.read(Team, self.state.read(LatestRole, self.host).team).operation
        settings: dict[type, Settings] = {}
        failure = self.guarded(lambda: self._read(name, settings))
        needs = [] if self._has_facts else self._hosts_whose_facts_are_needed(has_failed=bool(failure))
        if not needs:
            error = self.redactor.shown(failure["msg"]) if failure else ""
            result = SettingsResult({} if failure else settings, error)
            teams.note_settings(self.state, self.host, result, OPERATIONS[name].is_read_only)
            self._warn_of_variables(has_failed=bool(failure))
        return {"needs_facts": needs}

    @property
    def _strategy(self) -> str:
        return str(self._task.get_play().strategy.rpartition(".")[2])

    @property
    def _keeps_lockstep(self) -> bool:
        """Whether all hosts end a task before any starts the next, as under linear, debug and mitogen_linear."""
        return not self._strategy.endswith(("free", "host_pinned"))

    def _join(self, name: str) -> None:
        order = plain(self.vars["ansible_play_batch"]) if self._keeps_lockstep else [self.host]
        team = Team(
            name,
            self.inventory,
            order,
            check_mode=self.check_mode,
            has_any_errors_fatal=self._task.any_errors_fatal,
            keeps_lockstep=self._keeps_lockstep,
        )
        task = self.task_id if self._keeps_lockstep else f"{self.task_id}/{self.host}"
        teams.join(self.state, self.host, self.play, task, team, plain(self.vars["ansible_play_hosts_all"]))

    def _read(self, name: str, settings: dict[type, Settings]) -> Json:
        """Fill in the settings. Return no failure."""
        operation = OPERATIONS[name]
        self._require_groups()
        if self.host not in self.inventory.cluster:
            return {}
        source = Source(
            self.host,
            self.inventory,
            self.variables,
            self.redactor,
            self._api_servers,
            self.evaluator.without_facts,
            self.folders_in_defaults(),
            settings,
            self.evaluator.warnings,
        )
        # The role's own `always` says nothing about what the caller wants.
        inherited = set(self._task.tags) - {"always"}
        tags = self.vars["ansible_run_tags"], self.vars["ansible_skip_tags"]
        parts = selected_parts(operation.settings_by_tag, inherited, *tags)
        operation.read_settings(source, parts, self.state.read(LatestRole, self.host).settings)
        rollout = source.has_read(Rollout)
        if not self._keeps_lockstep:
            self._refuse_what_needs_lockstep(name, operation, bool(rollout and rollout.has_hooks))
        return {}

    def _require_groups(self) -> None:
        if self.inventory.etcd_and_control_plane:
            return
        groups = self.vars["groups"]
        found = [name for name in groups if name not in ("all", "ungrouped") and groups[name]]
        raise Day2Error(
            f"The inventory has no hosts in kube_control_plane or etcd{f' (it has {some(found)})' if found else ''}."
            " Add those groups, and kube_node for workers."
        )

    def _refuse_what_needs_lockstep(self, name: str, operation: Operation, has_hooks: bool) -> None:
        if has_hooks:
            raise Day2Error(
                f"Under the strategy {self._strategy}, day2_before_turn and day2_after_turn would run on several hosts"
                " at once. Use the strategy linear."
            )
        if operation.needs_lockstep:
            raise Day2Error(
                f"Under the strategy {self._strategy}, hosts would not keep in step for {name}. Use linear."
            )

    def _api_servers(self) -> list[str]:
        found, self._unsure = addresses.other_api_servers(self, self._has_facts)
        return found

    def _hosts_whose_facts_are_needed(self, has_failed: bool) -> list[str]:
        evaluator = vars(self).get("evaluator")
        if not evaluator or (has_failed and not evaluator.needs_own_facts):
            return []
        if has_failed:
            self._api_servers()
        needs = [self.host, *self._unsure] if evaluator.needs_own_facts else self._unsure
        # A worker has no use for flags and SANs, which are what needs other hosts' facts.
        if evaluator.needs_all_facts and self.host in self.inventory.etcd_and_control_plane:
            needs = [*needs, *self.inventory.cluster]
        return list(dict.fromkeys(needs))

    def _warn_of_variables(self, has_failed: bool) -> None:
        warnings = self._not_acted_on()
        if not has_failed and self.host in self.inventory.cluster:
            is_concerned = self.host in self.inventory.etcd_and_control_plane or not self.evaluator.needs_all_facts
            warnings = [*(self.evaluator.warnings if is_concerned else []), *self.variables.warnings, *warnings]
        for warning in [*warnings, *([] if finds_places() else [_NO_PLACES])]:
            self.warn(warning)

    def _not_acted_on(self) -> list[str]:
        """Name the variables that look like ours and are not, and the hosts that are in none of the groups."""
        names = sorted(name for name in self.vars if name[:3].lower() == "day")
        if not self.state.is_first("names of variables", *names):
            return []
        groups = self.vars["groups"]
        ours = {*self.inventory.cluster, *groups.get("bastion", []), "bastion", "localhost"}
        others = [host for host in groups["all"] if host not in ours]
        strays = f"Nothing is done on {some(others)}: in none of the groups kube_control_plane, kube_node and etcd."
        return [*misspelt(names), *([strays] if others else [])]
