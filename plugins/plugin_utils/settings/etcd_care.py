"""The settings of backup, restore and replace_member."""

from __future__ import annotations

import os
import re
from typing import Sequence

from ...module_utils.errors import Day2Error
from ...module_utils.records import Json
from .variables import Variables

_RECIPIENT = re.compile(r"age1[0-9a-z]{50,}|ssh-(ed25519|rsa) [^\n]+")
# A host's disk must not fill up unseen.
_TIMER_KEEPS = 7


def backup(variables: Variables) -> Json:
    folder = variables.local_path("day2_backup_dir")
    if not folder:
        raise Day2Error("day2_backup_dir is not set. Name the controller's folder for the archives.")
    return {"dir": folder, "recipients": _recipients(variables), "keep": _keep(variables, 0)}


def timer_backup(variables: Variables) -> Json:
    folder = variables.text("day2_timer_backup_dir")
    if folder and not folder.startswith("/"):
        raise Day2Error(f"day2_timer_backup_dir is {folder!r}. Give an absolute path on the host.")
    return {"folder": folder, **timer_archives(variables)} if folder else {}


def timer_archives(variables: Variables) -> Json:
    return {"recipients": _recipients(variables), "keep": _keep(variables, _TIMER_KEEPS)}


def restore(variables: Variables) -> Json:
    name = "day2_restore_old_tokens"
    return {
        "archive": _file(variables, "day2_restore_from", "the archive"),
        "identity": _file(variables, "day2_backup_identity", "the age identity"),
        "confirm": variables.flag("day2_restore_confirm"),
        "force": variables.flag("day2_force_restore"),
        "leave_out": variables.names("day2_restore_leave_out"),
        "old_tokens": variables.choice(name, ("keep", "void")) if variables.text(name) else "",
    }


def member(variables: Variables, members: Sequence[str], in_play: Sequence[str]) -> Json:
    host = variables.choice("day2_member", tuple(members))
    if host not in in_play:
        raise Day2Error(f"day2_member is {host}, which is left out of this run. Use no --limit or serial.")
    return {"host": host, "force": variables.flag("day2_force_replace")}


def _recipients(variables: Variables) -> list[str]:
    """A wrong one is not quoted: it may be the private key."""
    name = "day2_backup_recipients"
    lines = (line.strip() for each in variables.names(name) for line in each.splitlines())
    given = [line for line in lines if line and not line.startswith("#")]
    if not given or not all(map(_RECIPIENT.fullmatch, given)):
        raise Day2Error(f"{name} must list age public keys, which start with age1. `age-keygen -y FILE` prints one.")
    return given


def _keep(variables: Variables, default: int) -> int:
    """Zero is all."""
    name = "day2_backup_keep"
    if variables.text(name) == "0":
        raise Day2Error(f"{name} is 0. Set it to 1 or more, or to all.")
    return default if not variables.text(name) else 0 if variables.text(name) == "all" else variables.count(name)


def _file(variables: Variables, name: str, what: str) -> str:
    path = variables.input_path(name)
    if not os.path.isfile(path):
        shown = f" ({path})" if path and "AGE-SECRET" not in path.upper() else ""
        raise Day2Error(f"{name}{shown} is not a file on the controller. Give the path of {what}.")
    return path
