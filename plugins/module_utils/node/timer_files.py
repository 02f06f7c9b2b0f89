"""Read how the renewal timer is installed."""

from __future__ import annotations

import re

from ..records import Json
from . import files
from .state import State

FOLDER, TIMER = "/etc/systemd/system", "day2-renew.timer"
# In the state folder's timer/.
SETTINGS = "options.json"


def schedule() -> tuple[str, str]:
    """Return the installed timer's calendar and random delay."""
    text = (files.read(f"{FOLDER}/{TIMER}") or b"").decode(errors="replace")
    settings = dict(re.findall(r"(?m)^(\w+)=(.*)$", text))
    return settings.get("OnCalendar", ""), settings.get("RandomizedDelaySec", "")


def installed(state: State) -> Json:
    """Return the schedule and the settings with which the timer could be installed again, if there is one."""
    settings, (calendar, delay) = state.load("timer", SETTINGS), schedule()
    if not settings or not calendar:
        return {}
    own = {"state": "present", "calendar": calendar, "random_delay": delay}
    return {"schedule": {**own, "take_over": state.load("timer", "state.json").get("took_over")}, "settings": settings}
