"""Where a variable's value comes from: a vault, or a place in a file."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any, Iterator

from ansible.errors import AnsibleError
from ansible.parsing import vault

from ..module_utils.config.args import as_text
from ..module_utils.config.secrets import texts
from ..module_utils.errors import Day2Error
from .ansible_compat import Place, ciphertext_of, place_of

# What Ansible itself provides, or a host reports.
_NOT_THE_USERS = ("hostvars", "groups", "vars", "ansible_facts", "ansible_delegated_vars")
_JINJA = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)


def plain(value: Any) -> Any:
    """Return a copy of a value in Python's own types, in place of Ansible's subclasses and wrappers."""
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.timetz())
    if isinstance(value, date):
        return date(value.year, value.month, value.day)
    kinds: tuple[type, ...] = (bool, int, float, bytes)
    for kind in kinds:
        if isinstance(value, kind):
            return kind(value)
    return "".join(iter(str(value))) if isinstance(value, str) or ciphertext_of(value) else value


def vaulted_in(variables: Mapping[str, Any], has_password: bool, json_files: Mapping[str, Any]) -> set[str]:
    """Return the text of every inline !vault value, and of all that stands in an encrypted file.

    In a run that `has_password`, a file that cannot be read a second time, such as a pipe, counts as encrypted.
    """
    own = {name: value for name, value in variables.items() if name not in _NOT_THE_USERS and name[:6] != "__day2"}
    found = list(_vaulted(own, has_password))
    for path, data in json_files.items():
        if has_password and _is_encrypted(path, unknown=True):
            found += texts(plain(data))
    return {part.strip() for text in found for part in _JINJA.split(text) if part.strip()}


def require_exact_numbers(value: Any, what: str, key: Any = None) -> None:
    """Raise if YAML has changed a number that was written without quotes, as it reads 1.30 as 1.3 and 0644 as 420."""
    if isinstance(value, Mapping):
        for name, item in value.items():
            require_exact_numbers(item, what, name)
    elif isinstance(value, list):
        for item in value:
            require_exact_numbers(item, what)
    elif isinstance(value, (int, float)) and not isinstance(value, bool):
        place = place_of(value) or place_of(key)
        spelt = _spelling(place, value, key) if place else None
        if not place or not spelt:
            return
        read = as_text(value, what)
        if spelt not in (read, f"{read}.0"):
            raise Day2Error(
                f"{what} has {spelt} without quotes ({place.path}, line {place.line}), which YAML reads as {read}."
                " Nothing was changed. Put it in quotes."
            )


def _spelling(place: Place, number: Any, key: Any) -> str | None:
    """Return a number as its file spells it, or None if it is not found. `place` is the number's, or else its key's."""
    lines = _lines(place.path) or []
    if not place.line or place.line > len(lines):
        return None
    before = "" if place_of(number) else rf"[\"']?{re.escape(str(key))}[\"']?\s*:\s*"
    found = re.match(before + r"([-+.0-9][^\s,\]}#]*)", lines[place.line - 1][place.column - 1 :])
    return found[1] if found else None


def _vaulted(value: Any, has_password: bool, key: Any = None) -> Iterator[str]:
    if ciphertext_of(value):
        with contextlib.suppress(AnsibleError):  # this run cannot decrypt the value, so cannot leak it either
            yield plain(value)
    elif isinstance(value, Mapping):
        for name, item in value.items():
            yield from _vaulted(item, has_password, name)
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from _vaulted(item, has_password, key)
    else:
        place = place_of(value) or place_of(key)
        if place and _is_encrypted(place.path, unknown=has_password):
            yield from plain(texts(value))


def _is_encrypted(path: str, unknown: bool) -> bool:
    """Return whether a file is a vault, or `unknown` if it cannot be read again.

    Before ansible-core 2.19, text that is from no file has a path such as <string>.
    """
    lines = _lines(path)
    return unknown and not path.startswith("<") if lines is None else bool(vault.is_encrypted(lines[0]))


@functools.lru_cache(maxsize=None)
def _lines(path: str) -> list[str] | None:
    """Return a file's lines, or None if the file cannot be read again."""
    if not os.path.isfile(path):
        return None
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read().split("\n")
    except OSError:
        return None
