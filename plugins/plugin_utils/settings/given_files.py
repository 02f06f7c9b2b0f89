"""Read and validate day2_files on the controller."""

from __future__ import annotations

import os
import posixpath
import re
from typing import Any, Mapping

from ...module_utils.config import documents, file_rules
from ...module_utils.config.text import decode
from ...module_utils.errors import Day2Error, FormatError
from ...module_utils.node import files
from ...module_utils.records import Json
from .variables import Variables

NAME = "day2_files"
_KEYS = ("path", "content", "src", "mode", "state")
# The limit for one file. Files are sent to the host in a module's options.
_MAX_FILE_BYTES = 512 << 10


def given_files(variables: Variables) -> list[Json]:
    """Return the entries of the files to install."""
    return [each for each in _entries(variables) if "content" in each]


def absent_files(variables: Variables) -> list[str]:
    """Return the paths of the files to remove."""
    # A worker may lack the variables that the other entries refer to, so the list is evaluated only if it must be.
    written = variables.source(NAME)
    if isinstance(written, list) and all(isinstance(each, Mapping) and "state" not in each for each in written):
        return []
    return [each["path"] for each in _entries(variables, only_absent=True)]


def _entries(variables: Variables, only_absent: bool = False) -> list[Json]:
    found: dict[str, Json] = {}
    listed = variables.raw(NAME) or []
    if not isinstance(listed, list) or not all(isinstance(each, Mapping) for each in listed):
        raise Day2Error(f"{NAME} must be a list of maps, each with path, and content, src or `state: absent`.")
    for number, given in enumerate(listed, 1):
        if only_absent and given.get("state") in (None, "present"):
            continue
        try:
            entry = _entry(given, variables)
            if found.setdefault(entry["path"], entry) != entry:
                raise FormatError("it is listed twice. Keep one")
        except FormatError as error:
            label = given.get("path") or f"Entry {number}"
            raise Day2Error(f"{label} in {NAME} cannot be used: {error}. Nothing was changed.") from None
    return list(found.values())


def file_entry(path: str, text: str, mode: int, is_vaulted: bool = False) -> Json:
    if len(text.encode()) > _MAX_FILE_BYTES:
        raise FormatError(f"it is larger than the limit of {_MAX_FILE_BYTES >> 10} KiB")
    if not text.strip():
        raise FormatError("it is empty")
    if path.endswith((".yaml", ".yml", ".json")):
        documents.load_all(text)
    return {"path": path, "content": text, "mode": mode, "secret": is_vaulted or not file_rules.is_public(text)}


def _entry(given: Mapping[str, Any], variables: Variables) -> Json:
    unknown = [key for key in given if key not in _KEYS]
    if unknown:
        raise FormatError(f"it has the key {unknown[0]!s:.40}, and can have {', '.join(_KEYS)}")
    path, content, src, mode, state = (given.get(key) for key in _KEYS)
    if not isinstance(path, str) or not re.fullmatch(r"/[^\0\n]*[^/\s]", path):
        raise FormatError("its path must be the absolute path of a file on the host")
    if state not in (None, "present", "absent"):
        raise FormatError(f"its state is {state!s:.40}, and can be present or absent")
    if state == "absent":
        return {"path": posixpath.normpath(path)}
    if (content is None) == (src is None):
        raise FormatError("it needs either content or src")
    if src is not None:
        content = files.read(variables.find(str(src)))
        if content is None:
            raise FormatError(f"{os.path.normpath(variables.find(str(src)))} does not exist on the controller")
    is_vaulted = isinstance(content, bytes) and content.startswith(b"$ANSIBLE_VAULT")
    content = variables.unvault(content) if is_vaulted and content else content
    text = decode(content) if isinstance(content, (bytes, str)) else documents.dump(content)
    return file_entry(posixpath.normpath(path), text, _mode(mode), is_vaulted)


def _mode(given: Any) -> int:
    """Return a file mode from octal text or a number.

    YAML has already read 0640 as octal. It reads 640 as decimal, which gives a mode that is refused here.
    """
    mode = int(given, 8) if isinstance(given, str) and re.fullmatch("(0o?)?[0-7]{3}", given) else given
    if mode is not None and (type(mode) is not int or mode & ~0o755 or not mode & 0o400):
        raise FormatError(f'its mode is {given!r}. Write it in quotes, such as "0640", and let only its owner write')
    return mode or 0o600
