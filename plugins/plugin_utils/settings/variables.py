"""Typed access to a host's variables."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence

from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils.config.durations import duration
from ...module_utils.errors import Day2Error
from ..origins import require_exact_numbers

_COLLECTION = Path(__file__).resolve().parents[3]


class Variables:
    def __init__(
        self,
        lookup: Callable[[str], Any],
        source: Callable[[str], Any] | None = None,
        unvault: Callable[[bytes], bytes] = bytes,
        folders: Sequence[str] = (),
    ) -> None:
        """`lookup` gives a variable's templated value, or None. `source` gives it as it was written.

        `folders` are those of the roles, the task files and the playbook, where `find` looks for inputs.
        """
        self.raw, self.source, self.unvault = lookup, source or lookup, unvault
        self.folders = folders
        self.warnings: list[str] = []

    def exact(self, name: str) -> Any:
        """For values that go on a command line."""
        require_exact_numbers(self.source(name), name)
        return self.raw(name)

    def count(self, name: str) -> int:
        if not self.text(name).isdecimal():
            raise Day2Error(f"{name} is {self.raw(name)!r}. Set it to a whole number.")
        return int(self.text(name))

    def text(self, name: str, default: str = "") -> str:
        value = self.raw(name)
        return default if value is None or value == "" else str(value)

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.raw(name)
        try:
            return default if value is None else bool(boolean(value))
        except TypeError:
            raise Day2Error(f"{name} is {value!r}. Set it to true or false.") from None

    def names(self, name: str) -> list[str]:
        """A list, or text with commas as `-e name=a,b` gives it. Lists in it are flattened, and nulls dropped."""
        value = self.raw(name) or []
        listed = value.strip("[]").replace('"', "").replace("'", "").split(",") if isinstance(value, str) else value
        if not isinstance(listed, list) or any(isinstance(each, Mapping) for each in _flat(listed)):
            raise Day2Error(f"{name} must be a list of names.")
        return [str(each).strip() for each in _flat(listed) if each is not None and str(each).strip()]

    def mapping(self, name: str) -> Mapping[str, Any]:
        value = self.exact(name) or {}
        if not isinstance(value, Mapping):
            raise Day2Error(f"{name} must be a map.")
        return value

    def duration(self, name: str, longest: str = "") -> str | None:
        """Zero needs no unit."""
        value = "0s" if self.text(name) == "0" else self.text(name)
        length = duration(value, name) if value else None
        if length and longest and length > duration(longest, name):
            raise Day2Error(f"{name} is {value}. Set it to {longest} or less.")
        return value or None

    def choice(self, name: str, choices: tuple[str, ...]) -> str:
        if self.text(name) not in choices:
            raise Day2Error(f"{name} is {self.raw(name)!r}. Set it to one of {', '.join(choices)}.")
        return self.text(name)

    def local_path(self, name: str) -> str:
        """Return the absolute path of what we write on the controller, or "" if the variable is not set."""
        return _on_controller(self.text(name)) if self.text(name) else ""

    def input_path(self, name: str) -> str:
        """Return the absolute path of what we only read on the controller, or "" if the variable is not set."""
        return self.find(self.text(name)) if self.text(name) else ""

    def task_file(self, name: str) -> str:
        path = self.input_path(name)
        if path and not os.path.isfile(path):
            raise Day2Error(f"{name} ({path}) is not a file on the controller. Give the path of a task file.")
        return path

    def find(self, path: str) -> str:
        """Look for an input in the working folder, then where Ansible's `copy` would. If absent, return the first."""
        here = _on_controller(path)
        if os.path.isabs(os.path.expanduser(path)):
            return here
        folders = [each for each in self.folders if not _is_ours(each)]
        places = (os.path.join(folder, below, path) for folder in folders for below in ("files", ""))
        return next(filter(os.path.exists, (here, *map(_on_controller, places))), here)


def _on_controller(path: str) -> str:
    """A relative path starts in the process's working folder. $PWD may be stale, as it is under ansible-runner."""
    return str(Path(os.path.expanduser(path)).absolute())


def _is_ours(folder: str) -> bool:
    """This collection's own task files and playbooks are never the user's input."""
    return any(_COLLECTION / name in Path(folder, "file").resolve().parents for name in ("roles", "playbooks"))


def _flat(listed: list[Any]) -> list[Any]:
    return [item for each in listed for item in (_flat(each) if isinstance(each, list) else [each])]
