"""Picks the runs to undo: one, with those that finished it or that it finished."""

from __future__ import annotations

from ..module_utils.errors import Day2Error
from ..module_utils.records import Json
from ..plugin_utils import groups, roster
from ..plugin_utils.actions import Action
from ..plugin_utils.report.words import printable
from ..plugin_utils.roll import runs
from ..plugin_utils.run_folder import shared_note


class ActionModule(Action):
    _requires_connection = False

    def act(self, args: Json) -> Json:
        with shared_note("undo", self.play, args["wanted"]) as note:
            if not note:
                note["runs"], lines = self._pick(args["wanted"])
                self.say(lines)
            _require_journals(self.host)
            own = roster.histories([self.host]).get(self.host, {})
            return {"run": ",".join(run for run in note["runs"] if run in own and own[run].acted)}

    def _pick(self, wanted: str) -> tuple[list[str], list[str]]:
        """The runs, and what to say of them."""
        for host in groups.turn_takers(self.vars["groups"]):
            _require_journals(host)
        histories = roster.histories(self.vars["ansible_play_hosts_all"])
        known = runs.all_runs(histories)
        if wanted and wanted not in known:
            raise Day2Error(
                f"No host has backups of run {wanted}. Nothing was changed. The runs are: {', '.join(known) or 'none'}."
            )
        if not known:
            return [], ["No run has left backups, so there is nothing to undo."]
        _require_reversible(histories, wanted or known[-1])
        group = runs.together(histories, wanted or known[-1])
        names = f"run {group[0]}" + (f", with {', '.join(group[1:])}, which went on with it" if group[1:] else "")
        hosts = runs.keepers(histories, group)
        if hosts:
            summary = [f"Undoing {names}.", *runs.states(histories, hosts, group)]
        elif any(history[run].wrote for history in histories.values() for run in group if run in history):
            summary = [f"No host has a file of {names}: it was already undone, or overtaken. No file is put back."]
        else:
            summary = [
                f"Undoing {names}. It changed only kubeadm-config, which follows what the hosts run. To put their files"
                " back, name the run that wrote those in day2_rollback_run."
            ]
        return group, summary


def _require_journals(host: str) -> None:
    """Refuse if the host has answered, but without its journals: they may hold the latest run."""
    said = roster.said_by(host)
    if said and host not in roster.histories([host]):
        why = printable(str(said.get("history_error", "it gave none"))).rstrip(".")
        raise Day2Error(f"The journals of {host} cannot be read: {why}. Nothing was changed there.")


def _require_reversible(histories: runs.Histories, run: str) -> None:
    playbook = runs.irreversible(histories, run)
    if not playbook:
        return
    others = [each for each in runs.all_runs(histories) if not runs.irreversible(histories, each)]
    raise Day2Error(
        f"Run {run} is a {playbook}, and a {playbook} is not undone. Nothing was changed. If it was cut short, run it"
        " again. To go back to other data, run day2.kubeadm.restore with another archive."
        + (f" To undo another run's files, name it in day2_rollback_run: {', '.join(others)}." if others else "")
    )
