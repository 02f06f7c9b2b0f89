"""Picks the run to undo."""

from __future__ import annotations

from typing import Any

from ..module_utils.errors import Day2Error
from ..module_utils.node.journal import UNDO_SUFFIX
from ..plugin_utils.actions import Action
from ..plugin_utils.run_folder import shared_note


class ActionModule(Action):
    _requires_connection = False

    def act(self, args: dict[str, Any]) -> dict[str, Any]:
        with shared_note("undo", self._task.get_play()._uuid, args["wanted"]) as note:
            if not note:
                results = self.registered("__day2_history", self.vars["ansible_play_hosts_all"])
                note["runs"] = sorted(
                    {run for each in results.values() for run in each.get("runs", []) if not run.endswith(UNDO_SUFFIX)}
                )
            runs = note["runs"]
        if args["wanted"] and args["wanted"] not in runs:
            raise Day2Error(
                f"No host has backups of run {args['wanted']}. Nothing was changed. The runs are:"
                f" {', '.join(runs) or 'none'}."
            )
        run = args["wanted"] or (runs[-1] if runs else "")
        return {
            "run": run if run in self.vars["__day2_history"].get("runs", []) else "",
            "msg": f"Undoing run {run}." if run else "No run has left backups.",
        }
