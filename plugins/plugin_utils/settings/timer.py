"""The settings of the timer for unattended renewal."""

from __future__ import annotations

from ...module_utils.records import Json
from . import etcd_care, turns
from .variables import Variables


def wanted(variables: Variables, renewal: Json, takes_turn: bool, is_kubespray: bool, installs: bool) -> Json:
    """Return its schedule, and under `settings` what it runs with. It never forces a renewal."""
    backup = etcd_care.timer_backup(variables) if takes_turn else {}
    if not installs and not backup and variables.raw("day2_backup_recipients"):
        # The folder may have been given with -e. New recipients must be named all the same.
        backup = etcd_care.timer_archives(variables)
    settings = {
        **{key: value for key, value in renewal.items() if key != "force"},
        **turns.restart(variables),
        "turn_pause": f"{turns.pacing(variables, is_kubespray)['pause']}s",
        "textfile": variables.text("day2_timer_textfile"),
        "backup": backup,
    }
    schedule = {name: variables.text(f"day2_timer_{name}") for name in ("state", "calendar", "random_delay")}
    return {**schedule, "take_over": variables.flag("day2_timer_take_over"), "settings": settings}
