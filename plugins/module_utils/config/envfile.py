"""A systemd EnvironmentFile, such as /etc/etcd.env."""

from __future__ import annotations

import re
from typing import Mapping, NamedTuple

from ..errors import FormatError
from .args import Flags, flag_name
from .text import decode

_ASSIGNMENT = re.compile(r"[ \t]*([A-Za-z_][A-Za-z0-9_]*)[ \t]*=[ \t]*")
_QUOTED = re.compile(r"""'([^']*)'[ \t]*|"((?:[^"\\]|\\.)*)"[ \t]*""", re.DOTALL)
_BARE = re.compile(r"(?:[^\\\n]|\\.)*", re.DOTALL)


class Line(NamedTuple):
    """One assignment, which may span lines, or one line of anything else."""

    text: str
    key: str = ""
    value: str = ""


class EnvFile:
    def __init__(self, data: bytes | str) -> None:
        text = decode(data)
        text += "\n" if text and not text.endswith("\n") else ""
        self.lines: list[Line] = []
        position = 0
        while position < len(text):
            self.lines.append(_read_line(text, position))
            position += len(self.lines[-1].text)

    @property
    def values(self) -> dict[str, str]:
        """What the process gets: the last assignment of a key wins."""
        return {line.key: line.value for line in self.lines if line.key}

    def set(self, key: str, value: str | None) -> None:
        """Change the assignment that counts, or add one. None removes them all."""
        if value is None:
            self.lines = [line for line in self.lines if line.key != key]
            return
        at = self.last_index(key)
        if at is None:
            self.lines.append(assignment(key, value))
        else:
            self.lines[at] = assignment(key, value)

    def last_index(self, *keys: str) -> int | None:
        return max((index for index, line in enumerate(self.lines) if line.key in keys), default=None)

    def render(self) -> bytes:
        return "".join(line.text for line in self.lines).encode()


def assignment(key: str, value: str) -> Line:
    if value != value.strip() or "\\" in value or value[:1] in ("'", '"'):
        return Line(key + '="' + re.sub(r'([\\"`$])', r"\\\1", value) + '"\n', key, value)
    return Line(f"{key}={value}\n", key, value)


def flags_of(environment: Mapping[str, str]) -> Flags:
    """etcd reads ETCD_SOME_NAME as --some-name, and ignores an empty one."""
    named = ((key, value) for key, value in environment.items() if re.fullmatch("ETCD_[A-Z][A-Z0-9_]*", key))
    return {flag_name(key, "the environment"): [value] for key, value in named if value}


def _read_line(text: str, start: int) -> Line:
    head = _ASSIGNMENT.match(text, start)
    if not head:
        line = text[start : text.index("\n", start) + 1]
        if re.match(r"\s*export\s+ETCD_", line):
            number = text.count("\n", 0, start) + 1
            raise FormatError(f"line {number} starts with `export`, so a shell would use it and systemd would not")
        return Line(line)
    value, position = "", head.end()
    while text[position] in "'\"":
        quoted = _QUOTED.match(text, position)
        if not quoted:
            raise FormatError(f"the value of {head[1]} opens a quote and never closes it")
        value += quoted[1] or re.sub(r'\\(["\\`$])|\\\n', lambda found: found[1] or "", quoted[2] or "")
        position = quoted.end()
    bare = _BARE.match(text, position)
    assert bare  # the pattern also matches nothing
    trimmed = re.sub(r"(?<![\\ \t])[ \t]+\Z", "", bare[0])
    value += re.sub(r"\\(.)|\\\n", lambda found: found[1] or "", trimmed)
    line = text[start : bare.end() + 1]
    if bare.end() >= len(text):
        raise FormatError(f"the value of {head[1]} ends the file with a backslash")
    return Line(line, head[1], value)
