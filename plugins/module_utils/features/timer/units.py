"""The timer's systemd units."""

from __future__ import annotations

from ...config.timespan import is_timespan
from ...errors import Day2Error
from ...node.files import Write
from ...node.processes import output
from ...node.timer_files import FOLDER, TIMER

SERVICE = "day2-renew.service"
KUBESPRAY_TIMER = "k8s-certs-renew.timer"
_SERVICE = """[Unit]
Description=Renew the Kubernetes certificates that are due (day2.kubeadm)
After=network-online.target kubelet.service

[Service]
Type=oneshot
ExecStart={command}
"""
_TIMER = """[Unit]
Description=Renew the Kubernetes certificates that are due (day2.kubeadm)

[Timer]
OnCalendar={calendar}
RandomizedDelaySec={delay}
Persistent=true

[Install]
WantedBy=timers.target
"""


def path(unit: str) -> str:
    return f"{FOLDER}/{unit}"


def writes(command: str, calendar: str, delay: str) -> list[Write]:
    """Return both units' files, or refuse a schedule that systemd would not take."""
    for name, value, is_valid in (
        ("day2_timer_calendar", calendar, _is_calendar),
        ("day2_timer_random_delay", delay, is_timespan),
    ):
        if "\n" in value or not is_valid(value):
            raise Day2Error(
                f"systemd does not understand {name} ({value!r}). Nothing was changed. See `man systemd.time`."
            )
    return [
        Write(path(SERVICE), _SERVICE.format(command=command).encode(), 0o644),
        Write(path(TIMER), _TIMER.format(calendar=calendar, delay=delay).encode(), 0o644),
    ]


def is_in_state(unit: str, state: str) -> bool:
    return not output(["systemctl", f"is-{state}", "--quiet", unit])[0]


def is_running() -> bool:
    return is_in_state(TIMER, "enabled") and is_in_state(TIMER, "active")


def kubespray_timer_is_on() -> bool:
    return is_in_state(KUBESPRAY_TIMER, "enabled") or is_in_state(KUBESPRAY_TIMER, "active")


def _is_calendar(value: str) -> bool:
    """Say whether systemd accepts a calendar.

    If systemd-analyze refuses even `daily`, it cannot tell, and systemd checks the value when the timer is started.
    """

    def is_accepted(calendar: str) -> bool:
        return not output(["systemd-analyze", "calendar", "--", calendar])[0]

    return is_accepted(value) or not is_accepted("daily")
