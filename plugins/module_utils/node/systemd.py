"""systemd units."""

from __future__ import annotations

import json
import os
import re

from ..errors import Day2Error
from . import files
from .processes import output

_FOLDERS = (
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
)
_PROPERTIES = "ActiveState,SubState,UnitFileState,MainPID,NRestarts,Environment,EnvironmentFiles,ExecStart,User"


def installed(unit: str) -> bool:
    """An instance counts if its template is."""
    name = re.sub(r"@.*\.", "@.", unit if "." in unit else f"{unit}.service")
    return os.path.isdir("/run/systemd/system") and any(os.path.isfile(f"{folder}/{name}") for folder in _FOLDERS)


def show(unit: str) -> dict[str, str]:
    properties: dict[str, str] = {}
    for line in output(["systemctl", "show", f"--property={_PROPERTIES}", unit])[1].splitlines():
        key, _, value = line.partition("=")
        properties[key] = f"{properties[key]}\n{value}" if key in properties else value
    return properties


def command_line(properties: dict[str, str]) -> list[str]:
    found = re.search(r"argv\[\]=(.*?) ;", properties.get("ExecStart", ""))
    return found[1].split() if found else []


def command(words: list[str]) -> str:
    """For ExecStart. systemd expands % in every word, and $ in all but the program's."""
    plain = [words[0], *(word.replace("$", "$$") for word in words[1:])]
    return " ".join(json.dumps(word.replace("%", "%%"), ensure_ascii=False) for word in plain)


def environment_files(properties: dict[str, str]) -> list[str]:
    return [line.rpartition(" (")[0] for line in properties.get("EnvironmentFiles", "").splitlines()]


def control(*words: str) -> None:
    status, text = output(["systemctl", *words], 120)
    if status:
        raise Day2Error(f"`systemctl {' '.join(words)}` failed: {text.strip()}")


def restart(unit: str) -> None:
    """Do not wait: etcd reports ready only with a quorum."""
    output(["systemctl", "reset-failed", unit])
    control("restart", "--no-block", unit)


def hold(unit: str) -> None:
    """Stop it, and keep anything from starting it: a reboot too."""
    path = _hold_file(unit)
    files.place(files.Write(path, f"[Unit]\nConditionPathExists=!{path}\n".encode(), 0o644))
    control("daemon-reload")
    control("stop", unit)


def release(unit: str) -> None:
    files.place(files.Write(_hold_file(unit), None))
    control("daemon-reload")
    output(["systemctl", "reset-failed", unit])
    control("start", "--no-block", unit)


def is_held(unit: str) -> bool:
    return os.path.exists(_hold_file(unit))


def _hold_file(unit: str) -> str:
    return f"{_FOLDERS[0]}/{unit}.service.d/day2-hold.conf"


def log(unit: str) -> list[str]:
    return output(["journalctl", "--no-pager", "--output=cat", "--lines=200", f"--unit={unit}"])[1].splitlines()
