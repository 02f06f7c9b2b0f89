"""Install or remove the systemd timer for unattended renewal."""

from __future__ import annotations

import base64
import json
import logging
import os
import sys

from ...errors import Day2Error
from ...node import age, files, systemd
from ...node.files import Write
from ...node.host import Host
from ...node.timer_files import SETTINGS
from ...records import Json
from . import drift, units
from .options import PROGRAM, Options
from .units import KUBESPRAY_TIMER, SERVICE, TIMER

log = logging.getLogger(__name__)

STEP = "timer"


def run(options: Options) -> Json:
    if options.program_digest:
        return {"changed": False, "findings": drift.findings(options)}
    host, present = options.host, options.state == "present"
    if present and options.settings.get("backup") and not options.check_mode:
        age.on_host()
    took_over = bool(host.state.load("timer", "state.json").get("took_over"))
    kubespray_is_on = units.kubespray_timer_is_on()
    take_over = present and options.take_over and kubespray_is_on
    wanted = _files(host, options, took_over or take_over) if present else _removals(host)
    writes = [write for write in wanted if files.content_at(write.path) != write.content]
    changed = bool(writes or take_over or units.is_running() != present)
    log.debug(
        "the timer should be %s; files to change: %s; taking over from Kubespray's: %s",
        options.state,
        [write.path for write in writes],
        take_over,
    )
    if changed and not options.check_mode:
        host.state.make(host.state.path("timer"))
        if not present and os.path.exists(units.path(TIMER)):
            systemd.control("disable", "--now", TIMER)
        files.place_all(writes)
        systemd.control("daemon-reload")
        if present:
            _start()
        if take_over or (took_over and not present and systemd.installed(KUBESPRAY_TIMER)):
            systemd.control("disable" if present else "enable", "--now", KUBESPRAY_TIMER)
    warnings = []
    if take_over:
        warnings.append(
            f"Kubespray's next run enables {KUBESPRAY_TIMER} again, unless the inventory has"
            " `auto_renew_certificates: false`."
        )
    elif present and kubespray_is_on:
        warnings.append(f"{KUBESPRAY_TIMER} is enabled too, and takes no lock. Set day2_timer_take_over=true.")
    shown = [write for write in writes if write.path.startswith(units.FOLDER)]
    diff = [
        {
            "before_header": each.path,
            "after_header": each.path,
            "before": _text(files.content_at(each.path)),
            "after": _text(each.content),
        }
        for each in shown
    ]
    return {"changed": changed, "warnings": warnings, "diff": diff}


def _start() -> None:
    """Enable and restart the timer. The restart makes systemd check the calendar, even if the timer was running."""
    systemd.control("enable", TIMER)
    try:
        systemd.control("restart", TIMER)
    except Day2Error as error:
        raise Day2Error(
            f"The timer is installed, but does not run: {error} Check day2_timer_calendar, then run again.",
            changed=True,
        ) from None


def _files(host: Host, options: Options, took_over: bool) -> list[Write]:
    settings, names = options.own_settings(), options.kubelet_names()
    if names is not None:
        settings["kubelet_names"] = names
    program, stored = host.state.path("timer", PROGRAM), host.state.path("timer", SETTINGS)
    return [
        host.state.write({"took_over": took_over}, "timer", "state.json"),
        Write(program, base64.b64decode(options.program)),
        Write(stored, json.dumps({"format": 1, **settings}, indent=1, sort_keys=True).encode()),
        *units.writes(
            systemd.command([sys.executable, "-Bu", program, stored]), options.calendar, options.random_delay
        ),
    ]


def _removals(host: Host) -> list[Write]:
    """Return the writes that delete the timer's files.

    The metrics file goes too: if nothing refreshed it, it would show a healthy host for ever.
    """
    textfile = host.state.load("timer", SETTINGS).get("textfile")
    paths = [units.path(TIMER), units.path(SERVICE), *([textfile] if textfile else [])]
    return [
        Write(path, None) for path in (*paths, *(host.state.path("timer", name) for name in host.state.names("timer")))
    ]


def _text(content: files.Content) -> str:
    return content.decode() if isinstance(content, bytes) else ""
