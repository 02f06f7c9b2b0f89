"""Find the cause of a component's failure in its own log."""

from __future__ import annotations

import json
import re
from typing import Sequence

_FATAL = re.compile(
    r'^Error|^flag |^invalid |^panic|"level":"(fatal|panic)"|^F\d{4} |"command failed"|[Ee]rror starting controllers'
)
_LONGEST_REASON = 800
# With this, an API server runs on and never gets ready.
_UNDECRYPTABLE = re.compile(r'unable to transform key \\?"[^ ]*/secrets/')


def relevant_lines(log: Sequence[str]) -> list[str]:
    """Return the end of a log, and the last errors before it, which may stand above a long usage text."""
    lines = [
        # A secret that is cut in two would not be recognised.
        line if len(line) <= 400 else re.sub(r"[^\s\"',=]*$", "...", line[:400], count=1)
        for line in log
        if line.strip() and not line.startswith(("  ", "\t")) and not re.search("PRIVATE KEY|^[A-Za-z0-9+/]{64}$", line)
    ]
    return [line for line in lines[:-6] if _is_cause(line)][-2:] + lines[-6:]


def likely_cause(log: Sequence[str]) -> str:
    """Return a sentence that quotes the likeliest cause, to append to a message. An empty log gives ""."""
    lines = relevant_lines(log)
    causes = [line for line in lines if _is_cause(line)] or lines
    return f" Its log says: {causes[-1]}{'' if causes[-1].endswith(('.', '?')) else '.'}" if causes else ""


def last_words(log: Sequence[str]) -> str:
    """Return the error with which a program has exited, on one line, and without its logger's time and place."""
    starts = [number for number, line in enumerate(log) if line.strip() and not line.startswith((" ", "\t"))]
    fatal = [number for number in starts if _FATAL.search(log[number]) or '"error":"' in log[number]]
    if not starts:
        return ""
    first, *rest = log[(fatal or starts)[-1] :]
    # klog puts a value with line breaks below its key, indented.
    text = " ".join([first, *(line.strip() for line in rest if first.endswith("=<") and line.startswith("\t"))])
    try:
        entry = json.loads(text)
        text = ": ".join(str(entry[key]) for key in ("msg", "error", "err") if key in entry)
    except (ValueError, TypeError):
        text = re.sub(r"^(?:Error: |[EF]\d{4} [^]]*] )", "", text)
        text = re.sub(r'^"command failed" err=(?:"(.*)"|<(.*))$', r"\1\2", text)
    # Such an error goes on to quote the whole file.
    return re.sub(r" in '.*", "", text.replace('\\"', '"')).strip()[:_LONGEST_REASON].rstrip(".")


def ends_fatally(log: Sequence[str]) -> bool:
    return any(map(_FATAL.search, relevant_lines(log)))


def cannot_decrypt(log: Sequence[str]) -> bool:
    return any(map(_UNDECRYPTABLE.search, log))


def _is_cause(line: str) -> bool:
    return bool(_FATAL.search(line) or _UNDECRYPTABLE.search(line))
