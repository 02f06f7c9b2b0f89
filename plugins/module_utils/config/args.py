"""Parse and compare flags, both as users give them and as they appear on a command line."""

from __future__ import annotations

import re
from typing import Any, Dict, Iterator, List, Mapping, Optional, Sequence

from ..errors import Day2Error
from .durations import go_duration

# A flag may repeat, and the order of its values counts. In Wanted, None asks to undo our change of the flag.
Flags = Dict[str, List[str]]
Wanted = Dict[str, Optional[List[str]]]

_UNORDERED = {"feature-gates", "enable-admission-plugins", "disable-admission-plugins", "runtime-config"}


def wanted_flags(given: Any, what: str = "extra_args") -> Wanted:
    """Parse a user's flags from a map, or from kubeadm's list of names and values. `what` names them in errors."""
    wanted: Wanted = {}
    for key, value in _pairs(given, what):
        name = flag_name(key, what)
        texts = [
            as_text(item, f"{what}: {name}")
            for item in (value if isinstance(value, list) else [value])
            if item is not None
        ]
        if name in wanted and (wanted[name] is None) != (not texts):
            raise Day2Error(f"{what} gives {name} both a value and null. Keep one of them.")
        wanted[name] = (wanted.get(name) or []) + texts or None
    return wanted


def as_list(wanted: Mapping[str, list[str] | None]) -> list[dict[str, str | None]]:
    null: Sequence[str | None] = [None]
    return [{"name": name, "value": value} for name, values in wanted.items() for value in values or null]


def flag_name(key: Any, what: str) -> str:
    name = str(key).strip()
    name = name[5:].lower() if name.startswith("ETCD_") else name.lstrip("-")
    if not isinstance(key, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_.-]*", name):
        shown = re.split(r"[=:\n]", str(key))[0][:60]  # what follows may be a secret
        raise Day2Error(f"{what} has a key that is not a flag's name, starting {shown!r}. Write it as `name: value`.")
    return name.replace("_", "-")


def env_name(flag: str) -> str:
    return "ETCD_" + flag.upper().replace("-", "_")


def as_text(value: Any, what: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if not isinstance(value, (str, int, float)):
        raise Day2Error(f"{what} is a {type(value).__name__}, not text, a number or a boolean. Put it in quotes.")
    text = str(value).rstrip("\r\n")
    if re.search("[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029\ud800-\udfff]", text):
        raise Day2Error(f"{what} holds a line break or a control character. Write it on one line.")
    return text


def spans(argv: Sequence[str]) -> Iterator[tuple[str, str, int, int]]:
    """Yield each flag's name and value, and the start and end of its words in `argv`."""
    index = 0
    while index < len(argv):
        start, word = index, argv[index]
        index += 1
        if not word.startswith("-") or not word.strip("-"):
            continue
        name, equals, value = word.lstrip("-").partition("=")
        if not equals:
            value = "true"
            if index < len(argv) and not argv[index].startswith("-"):
                value = argv[index]
                index += 1
        yield name.replace("_", "-"), value, start, index


def parse_argv(argv: Sequence[str]) -> Flags:
    flags: Flags = {}
    for name, value, _, _ in spans(argv):
        flags.setdefault(name, []).append(value)
    return flags


def last(flags: Mapping[str, list[str]], name: str, default: str = "") -> str:
    return (flags.get(name) or [default])[-1]


def items(flags: Mapping[str, list[str]], name: str) -> list[str]:
    """Split a comma-separated flag into its items."""
    return [item.strip() for value in flags.get(name, []) for item in value.split(",") if item.strip()]


def number(value: str) -> int | None:
    return int(value) if re.fullmatch("[0-9]{1,18}", value) else None


def is_true(value: str) -> bool:
    return value.lower() in ("true", "t", "1")


def same(name: str, one: list[str] | None, other: list[str] | None) -> bool:
    """Return whether two spellings of a flag mean the same."""
    return meaning(name, one) == meaning(name, other)


def meaning(name: str, values: list[str] | None) -> Sequence[object]:
    """Return a flag's values in a form that is equal for all spellings, such as 60s and 1m."""
    if name in _UNORDERED and values:
        return sorted(items({name: values}, name)) or [""]
    return [_meaning(value) for value in values or []]


def _meaning(value: str) -> object:
    seconds = go_duration(value)
    if seconds is not None:
        return seconds.normalize()
    return value.lower() if value.lower() in ("true", "false") else value


def without_url_slashes(wanted: Wanted) -> tuple[Wanted, list[str]]:
    """Return the flags without their URLs' trailing slashes, which etcd refuses, and a warning for each change."""
    clean, warnings = dict(wanted), []
    for name, values in wanted.items():
        if values and name.endswith("-urls"):
            clean[name] = trimmed = [",".join(url.strip().rstrip("/") for url in value.split(",")) for value in values]
            if any(url.endswith("/") for url in items({name: values}, name)):
                warnings.append(f"etcd rejects a URL with a trailing slash, so {name} is used as {','.join(trimmed)}.")
    return clean, warnings


def _pairs(given: Any, what: str) -> list[tuple[Any, Any]]:
    if given is None or given == "":
        return []
    if isinstance(given, Mapping):
        return list(given.items())
    if isinstance(given, list) and all(isinstance(item, Mapping) and set(item) == {"name", "value"} for item in given):
        return [(item["name"], item["value"]) for item in given]
    raise Day2Error(f"{what} must be a map of flags, or a list of entries that each have `name` and `value`.")
