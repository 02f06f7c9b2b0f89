"""Which archive is read, who can open one, and how many are kept."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from ...module_utils.errors import Day2Error
from .base import Settings, Source, derived, variable
from .variables import Variables

_RECIPIENT = re.compile(r"age1[0-9a-z]{50,}|ssh-(ed25519|rsa) [^\n]+")


def recipients(variables: Variables, name: str) -> list[str]:
    """Return age public keys. A wrong one is not quoted in the error: it may be the private key."""
    lines = (line.strip() for each in variables.names(name) for line in each.splitlines())
    given = [line for line in lines if line and not line.startswith("#")]
    if not given or not all(map(_RECIPIENT.fullmatch, given)):
        raise Day2Error(f"{name} must list age public keys, which start with age1. `age-keygen -y FILE` prints one.")
    return given


def keep(variables: Variables, name: str, default: int) -> int:
    """Return how many archives to keep. Zero stands for all."""
    text = variables.text(name)
    if text == "0":
        raise Day2Error(f"{name} is 0. Set it to 1 or more, or to all.")
    if not text:
        return default
    return 0 if text == "all" else variables.count(name)


def _file(variables: Variables, name: str, what: str) -> str:
    path = variables.input_path(name)
    if not os.path.isfile(path):
        shown = f" ({path})" if path and "AGE-SECRET" not in path.upper() else ""
        raise Day2Error(f"{name}{shown} is not a file on the controller. Give the path of {what}.")
    return path


@dataclass(frozen=True)
class Archive(Settings):
    """The archive to read, and the age identity that opens it."""

    path: str = variable("day2_restore_from", _file, "the archive")
    identity: str = variable("day2_backup_identity", _file, "the age identity")


def _folder(source: Source) -> str:
    folder = source.variables.local_path("day2_backup_dir")
    if not folder:
        raise Day2Error("day2_backup_dir is not set. Name the controller's folder for the ")
    return folder


@dataclass(frozen=True)
class Backup(Settings):
    folder: str = derived(_folder)
    recipients: list[str] = variable("day2_backup_recipients", recipients)
    keep: int = variable("day2_backup_keep", keep, 0)


def _any_recipients(variables: Variables, name: str) -> list[str]:
    return recipients(variables, name) if variables.names(name) else []


@dataclass(frozen=True)
class WayBack(Settings):
    """For the archive that a restore makes first. Both may be empty."""

    folder: str = variable("day2_backup_dir", Variables.local_path)
    recipients: list[str] = variable("day2_backup_recipients", _any_recipients)
