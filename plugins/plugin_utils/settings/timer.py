"""The settings of the timer for unattended renewal."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...module_utils.config.durations import duration
from ...module_utils.errors import Day2Error
from ...module_utils.records import Json
from . import archives
from .base import Settings, Source
from .certificates import Renewal
from .rollout import Restart, pause_seconds

# A host's disk must not fill up unseen.
_KEEPS = 7
_RESTART_OPTIONS = ("timeout", "drain_grace", "allow_downtime", "allow_unsafe_flags", "restart_policy", "fence")


@dataclass(frozen=True)
class Timer(Settings):
    # Whether it exists, when it fires, and whether it replaces Kubespray's.
    schedule: Json
    # The options that it runs with. It never forces a renewal.
    settings: Json

    @classmethod
    def read(cls, source: Source) -> Timer:
        variables, renewal, restart = source.variables, Renewal.of(source), Restart.of(source)
        _require_usable(renewal)
        settings = {
            **{name: value for name, value in renewal.options().items() if name != "force"},
            **restart.options(*_RESTART_OPTIONS),
            "turn_pause": f"{pause_seconds(source)}s",
            "textfile": variables.text("day2_timer_textfile"),
            "cluster_name": variables.text("day2_cluster_name"),
            "backup": _backup(source) if source.is_trusted else {},
            "api_servers": restart.api_servers,
            "first_etcd": source.inventory.first_etcd,
        }
        schedule = {
            "state": variables.choice("day2_timer_state", ("present", "absent")),
            "calendar": variables.text("day2_timer_calendar"),
            "random_delay": variables.text("day2_timer_random_delay"),
            "take_over": variables.flag("day2_timer_take_over"),
        }
        return cls(schedule, settings)

    @property
    def lacks_cluster_name(self) -> bool:
        """Whether it writes metrics or archives, and the inventory gives no name for those."""
        writes = self.schedule["state"] == "present" and (self.settings["textfile"] or self.settings["backup"])
        return bool(writes) and not self.settings["cluster_name"]


@dataclass(frozen=True)
class ExpectedTimer(Settings):
    """What `check` compares an installed timer with. A fault in the variables is its `error`, and stops nothing."""

    timer: Timer | None
    error: str = ""

    @classmethod
    def read(cls, source: Source) -> ExpectedTimer:
        try:
            timer = Timer.read(replace(source, api_servers=list))
            if not timer.settings["backup"] and source.variables.raw("day2_backup_recipients"):
                # The folder may have been given with -e. New recipients must be named all the same.
                timer.settings["backup"] = _archives(source)
        except Day2Error as error:
            return cls(None, str(error))
        return cls(timer)


def _backup(source: Source) -> Json:
    folder = source.variables.text("day2_timer_backup_dir")
    if folder and not folder.startswith("/"):
        raise Day2Error(f"day2_timer_backup_dir is {folder!r}. Give an absolute path on the host.")
    return {"folder": folder, **_archives(source)} if folder else {}


def _archives(source: Source) -> Json:
    return {
        "recipients": archives.recipients(source.variables, "day2_backup_recipients"),
        "keep": archives.keep(source.variables, "day2_backup_keep", _KEEPS),
    }


def _require_usable(renewal: Renewal) -> None:
    """Refuse now what the timer would refuse each day."""
    if renewal.validity and duration(renewal.validity, "") <= duration(renewal.renew_before, ""):
        raise Day2Error(
            f"day2_validity ({renewal.validity}) is no longer than day2_renew_before ({renewal.renew_before}), so the"
            " timer would renew at every run. Raise the first, or lower the second."
        )
