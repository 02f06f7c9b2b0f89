"""A systemd EnvironmentFile, such as /etc/etcd.env."""

from __future__ import annotations

import re
from typing import Mapping, NamedTuple

from ..errors import FormatError
from .args import Flags, flag_name
from .text import decode

# systemd reads the value of any name, and only then drops a name that is not valid.
_ASSIGNMENT = re.compile(r"[ \t]*([^ \t\n#;][^=\n]*)=[ \t]*")
_BLANKS = re.compile(r"[ \t]*")
# A value is scanned from one escape to the next. One pattern for all of it would keep state for each character.
_ESCAPE_OR = {end: re.compile(rf"\\.|{end}", re.DOTALL) for end in ('"', "\n")}


class Line(NamedTuple):
    """One assignment, which may span lines, or one line of anything else."""

    text: str
    key: str = ""
    value: str = ""


class EnvFile:
    def __init__(self, data: bytes | str) -> None:
        text = decode(data, "surrogateescape")  # a comment may be in any encoding
        if "\0" in text:
            raise FormatError("it holds NUL bytes, so it is not UTF-8 text")
        if text and not text.endswith("\n"):
            text += "\n"
        self.lines: list[Line] = []
        position = 0
        while position < len(text):
            self.lines.append(_read_line(text, position))
            position += len(self.lines[-1].text)

    @property
    def values(self) -> dict[str, str]:
        """The variables that the process gets. The last assignment of a key wins."""
        return {line.key: line.value for line in self.lines if line.key}

    @property
    def warnings(self) -> list[str]:
        """A warning for each value that is probably not what the author meant."""
        return [
            f"systemd has no comments at the end of a line, so the text after # is part of {line.key}'s value."
            for line in self.lines
            if line.key.startswith("ETCD_") and re.search(r"\s#", line.value)
        ]

    def set(self, key: str, value: str | None) -> None:
        """Change the assignment that counts, or add one. None removes them all."""
        if value is None:
            self.lines = [line for line in self.lines if line.key != key]
            return
        at = self.last_index(key)
        if at is None:
            if self.lines and self.lines[-1].text.endswith("\\\n"):  # a comment that would swallow the new line
                self.lines.append(Line("\n"))
            self.lines.append(assignment(key, value))
        elif self.lines[at].value != value:
            self.lines[at] = assignment(key, value)

    def last_index(self, *keys: str) -> int | None:
        return max((index for index, line in enumerate(self.lines) if line.key in keys), default=None)

    def render(self) -> bytes:
        return "".join(line.text for line in self.lines).encode(errors="surrogateescape")


def assignment(key: str, value: str) -> Line:
    if value != value.strip() or "\\" in value or "\n" in value or value[:1] in ("'", '"'):
        return Line(key + '="' + re.sub(r'([\\"`$])', r"\\\1", value) + '"\n', key, value)
    return Line(f"{key}={value}\n", key, value)


def flags_of(environment: Mapping[str, str]) -> Flags:
    """Return the flags that etcd takes from an environment: ETCD_SOME_NAME is --some-name, unless it is empty."""
    named = ((key, value) for key, value in environment.items() if re.fullmatch("ETCD_[A-Z][A-Z0-9_]*", key))
    return {flag_name(key, "the environment"): [value] for key, value in named if value}


def _read_line(text: str, start: int) -> Line:
    def refusal(problem: str) -> FormatError:
        number = text.count("\n", 0, start) + 1
        return FormatError(f"line {number} {problem}")

    line = text[start : text.index("\n", start) + 1]
    head = _ASSIGNMENT.match(text, start)
    key = head[1].rstrip(" \t") if head else ""
    key = key if re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", key) else ""
    if re.match(r"\s*export\s+ETCD_", line):
        raise refusal("starts with `export`, so a shell would use it and systemd would not")
    if not key and re.match(r"[^\w#;]*ETCD_[\w-]+\s*[=:]", line):
        raise refusal("is not plain NAME=value, so systemd ignores it. Look for a colon, a dash or an unseen character")
    if not head:
        if re.match(r"\s*[#;].*\\$", line) and _ASSIGNMENT.match(text, start + len(line)):
            raise refusal("is a comment that ends in a backslash, so some versions of systemd ignore the next line")
        return Line(line)
    parts, position = [], head.end()
    while text[position] in "'\"":
        quote = text[position]
        end = text.find(quote, position + 1) if quote == "'" else _find_unescaped(text, position + 1, quote)
        if end < 0:
            raise refusal("opens a quote and never closes it")
        inside = text[position + 1 : end]
        parts.append(inside if quote == "'" else re.sub(r'\\(["\\`$])|\\\n', r"\1", inside))
        position = next(_BLANKS.finditer(text, end + 1)).end()
    end = _find_unescaped(text, position, "\n")
    if end < 0:
        raise refusal("ends the file with a backslash")
    bare = text[position:end].rstrip(" \t")
    escaped_blank = (len(bare) - len(bare.rstrip("\\"))) % 2
    value = "".join(parts) + re.sub(r"\\(.)|\\\n", r"\1", text[position : position + len(bare) + escaped_blank])
    if re.search("[\ud800-\udfff]", value):
        raise refusal("is not UTF-8 text. Save the file as UTF-8")
    return Line(text[start : end + 1], key, value)


def _find_unescaped(text: str, start: int, character: str) -> int:
    return next((found.start() for found in _ESCAPE_OR[character].finditer(text, start) if found[0] == character), -1)
