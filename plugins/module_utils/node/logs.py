"""What a component's own log says of its trouble."""

from __future__ import annotations

import re
from typing import Sequence

_FATAL = re.compile(
    r'^Error|^flag |^invalid |^panic|"level":"(fatal|panic)"|^F\d{4} |"command failed"|[Ee]rror starting controllers'
)
# With this, an API server runs on and never gets ready.
_UNDECRYPTABLE = re.compile(r'unable to transform key \\?"[^ ]*/secrets/')


def relevant_lines(log: Sequence[str]) -> list[str]:
    """The end of a log. An error may stand above a long usage text, so the last of those is kept too."""
    lines = [
        # A secret that is cut in two would not be recognised.
        line if len(line) <= 400 else re.sub(r"[^\s\"',=]*$", "...", line[:400], count=1)
        for line in log
        if line.strip() and not line.startswith(("  ", "\t")) and not re.search("PRIVATE KEY|^[A-Za-z0-9+/]{64}$", line)
    ]
    return [line for line in lines[:-6] if _is_cause(line)][-2:] + lines[-6:]


def last_words(log: Sequence[str]) -> str:
    """A sentence to append, or nothing."""
    lines = relevant_lines(log)
    said = [line for line in lines if _is_cause(line)] or lines
    return f" Its log says: {said[-1]}{'' if said[-1].endswith(('.', '?')) else '.'}" if said else ""


def ends_fatally(log: Sequence[str]) -> bool:
    return any(map(_FATAL.search, relevant_lines(log)))


def cannot_decrypt(log: Sequence[str]) -> bool:
    return any(map(_UNDECRYPTABLE.search, log))


def _is_cause(line: str) -> bool:
    return bool(_FATAL.search(line) or _UNDECRYPTABLE.search(line))
