"""Install or remove the systemd timer for unattended renewal."""

from __future__ import annotations

import base64
import json
import os
import sys
from dataclasses import dataclass, field

from ...config.components import APISERVER
from ...engine import serving
from ...engine.call import Call
from ...errors import Day2Error
from ...node import age, files, systemd
from ...node.files import Write
from ...node.host import Host
from ...node.processes import output
from ...records import Json

UNIT = "day2-renew"
THEIRS = "k8s-certs-renew.timer"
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


@dataclass(frozen=True)
class Options(Call):
    state: str = "present"
    calendar: str = ""
    random_delay: str = ""
    take_over: bool = False
    # The options of its renewal and its turn.
    settings: Json = field(default_factory=dict)
    program: str = ""


def run(options: Options) -> Json:
    host, present = options.host, options.state == "present"
    if present and options.settings.get("backup") and not options.check_mode:
        age.on_host()
    took_over = bool(host.state.load("timer", "state.json").get("took_over"))
    theirs = _is(THEIRS, "enabled") or _is(THEIRS, "active")
    take_over = present and options.take_over and theirs
    wanted = _files(host, options, took_over or take_over) if present else _no_files(host)
    writes = [write for write in wanted if files.content_at(write.path) != write.content]
    running = _is(f"{UNIT}.timer", "enabled") and _is(f"{UNIT}.timer", "active")
    changed = bool(writes or take_over or running != present)
    if changed and not options.check_mode:
        host.state.make(host.state.path("timer"))
        if not present and os.path.exists(f"/etc/systemd/system/{UNIT}.timer"):
            systemd.control("disable", "--now", f"{UNIT}.timer")
        files.place_all(writes)
        systemd.control("daemon-reload")
        if present:
            systemd.control("enable", "--now", f"{UNIT}.timer")
        if take_over or (took_over and not present and systemd.installed(THEIRS)):
            systemd.control("disable" if present else "enable", "--now", THEIRS)
    warnings = (
        [f"{THEIRS} is enabled too, and takes no lock. Set day2_timer_take_over=true."]
        if present and theirs and not take_over
        else []
    )
    warnings += [
        f"Kubespray's next run enables {THEIRS} again, unless the inventory has `auto_renew_certificates: false`."
    ] * take_over
    units = [write for write in writes if write.path.startswith("/etc/")]
    diff = [
        {
            "before_header": each.path,
            "after_header": each.path,
            "before": _text(files.content_at(each.path)),
            "after": _text(each.content),
        }
        for each in units
    ]
    return {"changed": changed, "warnings": warnings, "diff": diff}


def _files(host: Host, options: Options, took_over: bool) -> list[Write]:
    settings = {**options.settings, "host_name": host.name, "etcd_cert_dir": host.etcd_cert_dir}
    settings.update(
        {name: getattr(options, name) for name in ("kubernetes_dir", "state_dir") if getattr(options, name)}
    )
    hosts = settings.pop("kubelet_hosts", None)
    if hosts and APISERVER in host.components:
        settings["kubelet_names"] = serving.names_for(options.access, hosts)
    for kind, name, value in (
        ("calendar", "day2_timer_calendar", options.calendar),
        ("timespan", "day2_timer_random_delay", options.random_delay),
    ):
        if "\n" in value or output(["systemd-analyze", kind, "--", value])[0]:
            raise Day2Error(
                f"systemd does not understand {name} ({value!r}). Nothing was changed. See `man systemd.time`."
            )
    folder = host.state.path("timer")
    command = systemd.command([sys.executable, "-Bu", f"{folder}/day2.pyz", f"{folder}/options.json"])
    return [
        host.state.write({"took_over": took_over}, "timer", "state.json"),
        Write(f"{folder}/day2.pyz", base64.b64decode(options.program)),
        Write(f"{folder}/options.json", json.dumps({"format": 1, **settings}, indent=1, sort_keys=True).encode()),
        Write(f"/etc/systemd/system/{UNIT}.service", _SERVICE.format(command=command).encode(), 0o644),
        Write(
            f"/etc/systemd/system/{UNIT}.timer",
            _TIMER.format(calendar=options.calendar, delay=options.random_delay).encode(),
            0o644,
        ),
    ]


def _no_files(host: Host) -> list[Write]:
    """A textfile that nothing refreshes would look like a healthy host for ever."""
    textfile = host.state.load("timer", "options.json").get("textfile")
    paths = [
        f"/etc/systemd/system/{UNIT}.timer",
        f"/etc/systemd/system/{UNIT}.service",
        *([textfile] if textfile else []),
    ]
    return [
        Write(path, None) for path in (*paths, *(host.state.path("timer", name) for name in host.state.names("timer")))
    ]


def _is(unit: str, state: str) -> bool:
    return not output(["systemctl", f"is-{state}", "--quiet", unit])[0]


def _text(content: files.Content) -> str:
    return content.decode() if isinstance(content, bytes) else ""
