"""Query and control systemd units."""

from __future__ import annotations

import json
import logging
import os
import re

from .. import progress
from ..errors import Day2Error
from . import files
from .processes import output

_log = logging.getLogger(__name__)

_FOLDERS = (
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
)
_PROPERTIES = "ActiveState,SubState,UnitFileState,MainPID,NRestarts,Environment,EnvironmentFiles,ExecStart,User"


def installed(unit: str) -> bool:
    """Return whether a unit's file exists. For an instance, the template's file counts."""
    name = re.sub(r"@.*\.", "@.", unit if "." in unit else f"{unit}.service")
    return os.path.isdir("/run/systemd/system") and any(os.path.isfile(f"{folder}/{name}") for folder in _FOLDERS)


def show(unit: str) -> dict[str, str]:
    properties: dict[str, str] = {}
    for line in output(["systemctl", "show", f"--property={_PROPERTIES}", unit])[1].splitlines():
        key, _, value = line.partition("=")
        properties[key] = f"{properties[key]}\n{value}" if key in properties else value
    _log.debug("systemctl show %s: %s", unit, [properties.get(key) for key in ("ActiveState", "SubState", "MainPID")])
    return properties


def command_line(properties: dict[str, str]) -> list[str]:
    found = re.search(r"argv\[\]=(.*?) ;", properties.get("ExecStart", ""))
    return found[1].split() if found else []


def command(words: list[str]) -> str:
    """Quote a command for ExecStart. systemd expands % in every word, and $ in all but the program's."""
    plain = [words[0], *(word.replace("$", "$$") for word in words[1:])]
    return " ".join(json.dumps(word.replace("%", "%%"), ensure_ascii=False) for word in plain)


def environment_files(properties: dict[str, str]) -> list[str]:
    return [line.rpartition(" (")[0] for line in properties.get("EnvironmentFiles", "").splitlines()]


def control(*words: str) -> None:
    _log.debug("systemctl %s", " ".join(words), extra=progress.CHANGE)
    status, text = output(["systemctl", *words], 120)
    if status:
        _log.debug("systemctl failed: %s", text.strip())
        raise Day2Error(f"`systemctl {' '.join(words)}` failed: {text.strip()}")


def restart(unit: str) -> None:
    """Restart a unit without waiting for it: etcd reports ready only with a quorum."""
    _reset_failed(unit)
    control("restart", "--no-block", unit)


def hold(unit: str) -> None:
    """Stop a unit, and keep anything from starting it, even a reboot."""
    path = _hold_file(unit)
    files.place(files.Write(path, f"[Unit]\nConditionPathExists=!{path}\n".encode(), 0o644))
    control("daemon-reload")
    control("stop", unit)


def release(unit: str) -> None:
    """Undo `hold`, and start the unit."""
    files.place(files.Write(_hold_file(unit), None))
    control("daemon-reload")
    start(unit)


def retire(unit: str) -> None:
    """Undo `hold`, and leave the unit stopped and disabled."""
    control("disable", "--now", unit)
    files.place(files.Write(_hold_file(unit), None))
    control("daemon-reload")


def start(unit: str) -> None:
    _reset_failed(unit)
    control("start", "--no-block", unit)


def is_held(unit: str) -> bool:
    return os.path.exists(_hold_file(unit))


def _reset_failed(unit: str) -> None:
    """Clear the unit's start limit. This fails, harmlessly, for a unit that is not loaded."""
    _log.debug("systemctl reset-failed %s", unit)
    output(["systemctl", "reset-failed", unit])


def _hold_file(unit: str) -> str:
    return f"{_FOLDERS[0]}/{unit}.service.d/day2-hold.conf"


def log(unit: str) -> list[str]:
    return output(["journalctl", "--no-pager", "--output=cat", "--lines=200", f"--unit={unit}"])[1].splitlines()
