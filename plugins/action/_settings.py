"""Reads and checks a host's variables, ours and Kubespray's. It may first ask for facts."""

from __future__ import annotations

from ansible.errors import AnsibleError

from ..module_utils.errors import Day2Error, FormatError
from ..module_utils.records import Json
from ..plugin_utils import addresses, groups
from ..plugin_utils.actions import Action
from ..plugin_utils.ansible_compat import finds_places
from ..plugin_utils.report.words import some
from ..plugin_utils.roll import ledger, staging
from ..plugin_utils.run_folder import run_id, shared_note
from ..plugin_utils.settings.evaluation import Evaluator
from ..plugin_utils.settings.parts import settings_for
from ..plugin_utils.settings.spelling import misspelt
from ..plugin_utils.settings.tags import selected_parts
from ..plugin_utils.settings.variables import Variables

_IN_STEP = ("backup", "restore", "defrag", "replace_member", "encryption", "rotate_sa_key", "rotate_ca")
_NO_PLACES = (
    "With this ansible-core, a flag's value that YAML misreads, such as 1.30 or 0644, cannot be noticed. Put numbers in"
    " quotes, or use an ansible-core that docs/versions.md lists."
)


class ActionModule(Action):
    _requires_connection = False
    prepares = True

    def act(self, args: Json) -> Json:
        known, final = self.vars["groups"], bool(args.get("has_facts"))
        ledger.forget_refusal(self.play, self.host)
        with self.role_note() as role:
            has_handler = bool(role.get("has_handler"))
        parts = self._reconciled_parts() if args["parts"] == ["reconcile"] else args["parts"]
        trusted = self.host in groups.turn_takers(known)
        evaluator = Evaluator(self._templar, self.vars, self.veil, trusted)
        variables = Variables(evaluator.value, evaluator.source, self._unvault, self.search_folders())
        try:
            settings = settings_for(
                self.host, known, variables, parts, self.veil, has_handler, self.vars["ansible_play_batch"]
            )
        except Day2Error:
            if final or not evaluator.needs_own_facts:
                raise
            settings = {}
        self._require_lockstep(settings.get("turn", {}).get("pacing", {}), parts)
        rolls = "rollback" in parts or settings.get("kubelet") or settings.get("turn", {}).get("components")
        staging.note(self.play, self.host, under_way=bool(rolls))
        dials = settings.get("restart") or "discovery" in parts or not settings
        api_servers, unsure = self._api_servers(final) if dials else ([], [])
        # A worker has no use for flags and SANs, which are what needs other hosts' facts.
        needs = [*([self.host] * evaluator.needs_own_facts), *unsure]
        needs += groups.cluster(known) if evaluator.needs_all_facts and trusted else []
        if needs and not final:
            return {"parts": parts, "needs_facts": list(dict.fromkeys(needs))}
        skipped = evaluator.warnings if trusted or not evaluator.needs_all_facts else []
        for warning in (*skipped, *variables.warnings, *self._not_acted_on()):
            self.warn(warning)
        if not finds_places():
            self.warn(_NO_PLACES)
        with self.role_note() as role:
            role.update(settings.pop("role"))
        return {
            **settings,
            "run_id": run_id(),
            "api_servers": api_servers,
            "node_name": None if trusted else evaluator.without_facts("kube_override_hostname"),
            "needs_facts": [],
        }

    def _unvault(self, data: bytes) -> bytes:
        try:
            return self.decrypt(data)
        except AnsibleError:
            raise FormatError("it is vaulted, and no password opens it. Give the right one") from None

    def _require_lockstep(self, pacing: Json, parts: list[str]) -> None:
        if self.hosts_keep_in_step:
            return
        if pacing.get("before") or pacing.get("after"):
            raise Day2Error(
                f"Under the strategy {self.strategy}, day2_before_turn and day2_after_turn would run on several hosts"
                " at once. Use the strategy linear."
            )
        for part in set(parts) & set(_IN_STEP):
            raise Day2Error(f"Under the strategy {self.strategy}, hosts would not keep in step for {part}. Use linear.")

    def _reconciled_parts(self) -> list[str]:
        # The role's own `always` says nothing about what the caller wants.
        inherited = set(self._task.tags) - {"always"}
        return selected_parts(inherited, self.vars["ansible_run_tags"], self.vars["ansible_skip_tags"])

    def _api_servers(self, final: bool) -> tuple[list[str], list[str]]:
        """The other control-plane hosts' addresses, and the hosts whose address needs their facts."""
        hosts = groups.members(self.vars["groups"], "kube_control_plane")
        with shared_note("addresses", *hosts) as note:
            found = dict(note) or {host: addresses.address_of(host, self.vars["hostvars"][host]) for host in hosts}
            unsure = [host for host, (_, needs_facts) in found.items() if needs_facts and not note]
            note.update(found if final or not unsure else {})
        own = found.get(self.host, [None])[0]
        return [address for address, _ in found.values() if address != own], unsure

    def _not_acted_on(self) -> list[str]:
        known = self.vars["groups"]
        names = sorted(name for name in self.vars if name[:3].lower() == "day")
        with shared_note("noticed", *names) as note:
            if note:
                return []
            note["done"] = True
        ours = {*groups.cluster(known), *known.get("bastion", []), "bastion", "localhost"}
        others = [host for host in known["all"] if host not in ours]
        strays = f"Nothing is done on {some(others)}: in none of the groups kube_control_plane, kube_node and etcd."
        return [*misspelt(names), *([strays] if others else [])]
