"""Read and write YAML the way Kubernetes does, within limits."""

from __future__ import annotations

import functools
import json
import re
from typing import Any

import yaml

from ..errors import FormatError
from .text import decode

MAX_DEPTH = 64
MAX_NODES = 200_000

_TOO_DEEP = f"its YAML nests deeper than the limit of {MAX_DEPTH} levels"
_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {None, "!", *(_TAG + kind for kind in ("str", "int", "float", "bool", "null", "map", "seq", "merge"))}
_FastLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_BOOL = "(?:[Tt]rue|TRUE|[Ff]alse|FALSE|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$"
_INT = r"[-+]?(?:0b[01][01_]{0,79}|0[0-7_]{0,79}|[1-9][0-9_]{0,79}|0x[0-9a-fA-F][0-9a-fA-F_]{0,79})$"
_FLOAT = r"[-+]?(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"


def _loader(**patterns: str) -> Any:
    loader: Any = type("Loader", (_FastLoader,), {"yaml_implicit_resolvers": {}})
    loader.bool_values = {**loader.bool_values, "y": True, "n": False}
    for kind, pattern in {"null": "(?:~|null|Null|NULL|)$", "merge": "<<$", **patterns}.items():
        loader.add_implicit_resolver(_TAG + kind, re.compile(pattern), None)
    return loader


# Unlike PyYAML's own rules, these leave dates and 12:30 as text.
_Typed = _loader(bool=f"[yYnN]$|{_BOOL}", int=_INT, float=_FLOAT)
_AsWritten = _loader(bool=_BOOL)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


# Strings that Go would read as a boolean or a number get quotes too.
_Dumper.add_implicit_resolver(_TAG + "bool", re.compile("[yYnN]$"), None)
_GO_NUMBER = r"[-+]?(?:0[boxBOX][0-9a-fA-F_]+|(?:[0-9_]+(?:\.[0-9_]*)?|\.[0-9_]+)(?:[eE][-+]?[0-9]+)?)$"
_Dumper.add_implicit_resolver(_TAG + "float", re.compile(_GO_NUMBER), None)


def load_all(data: bytes | str, *, as_written: bool = False, last_wins: bool = False) -> list[Any]:
    """Return the documents that are not empty.

    With `as_written`, numbers keep their spelling, as text. With `last_wins`, a repeated key has its last value.
    """
    return _unshared(_parse(decode(data), as_written, last_wins))


@functools.lru_cache(maxsize=32)
def _parse(text: str, as_written: bool, last_wins: bool) -> list[Any]:
    """Parse YAML text. The result is cached, since a run reads the same few files dozens of times."""
    if text.lstrip().startswith("{") and "\t" in text:
        text = _untabbed_json(text)
    loader = _AsWritten if as_written else _Typed
    try:
        _check_shape(text, last_wins)
        return [document for document in yaml.load_all(text, loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # libyaml reads ahead, and may meet its own limit before ours
            raise FormatError(_TOO_DEEP) from None
        line = f" near line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise FormatError(f"it is not valid YAML{line}{_likely_cause(text)}") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError):
        raise FormatError("it is not valid YAML: it holds a control character or a malformed value") from None


def load(data: bytes | str, what: str, *, as_written: bool = False) -> dict[str, Any]:
    """Return a file's only document, which must be a map. `what` names the expected kind in errors."""
    documents = load_all(data, as_written=as_written)
    if not documents:
        raise FormatError("it is empty")
    if len(documents) > 1:
        raise FormatError(f"it holds {len(documents)} YAML documents, where {what} has one")
    if not isinstance(documents[0], dict):
        raise FormatError(f"it is not {what}")
    return documents[0]


def dump(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, width=2**30, default_flow_style=False)


def mapping(value: Any, what: str) -> dict[str, Any]:
    if value is not None and not isinstance(value, dict):
        raise FormatError(f"{what} is not a map")
    return {} if value is None else value


def mappings(value: Any, what: str) -> list[dict[str, Any]]:
    if value is not None and not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        raise FormatError(f"{what} is not a list of maps")
    return [] if value is None else value


def merged(base: Any, patch: Any) -> Any:
    """Apply a JSON merge patch: maps merge, null removes, and all else replaces."""
    if not isinstance(patch, dict):
        return patch
    base = base if isinstance(base, dict) else {}
    both = {**base, **{key: merged(base.get(key), value) for key, value in patch.items()}}
    return {key: value for key, value in both.items() if value is not None}


def upsert(parent: dict[str, Any], key: str, entry: dict[str, Any]) -> None:
    """Put an entry into the list `parent[key]`, in place of any entry with the same name."""
    entries = parent.get(key) or []
    if any(each.get("name") == entry["name"] for each in entries):
        parent[key] = [entry if each.get("name") == entry["name"] else each for each in entries]
    else:
        parent[key] = [*entries, entry]


def _unshared(value: Any) -> Any:
    """Return a copy in which editing one use of an alias leaves the others alone."""
    if isinstance(value, dict):
        return {key: _unshared(item) for key, item in value.items()}
    return [_unshared(item) for item in value] if isinstance(value, list) else value


def _likely_cause(text: str) -> str:
    causes = {
        r"^ *\t": "YAML does not allow tabs for indenting",
        "^ *\xa0|:\xa0": "it has non-breaking spaces where YAML needs plain ones",
        "^```": "it holds a Markdown code fence",
        "^<<<<<<< ": "it holds a merge conflict",
        r"\{\{|\{%": "it seems to be a template that was not filled in",
    }
    return next((f" ({cause})" for pattern, cause in causes.items() if re.search(pattern, text, re.MULTILINE)), "")


def _untabbed_json(text: str) -> str:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text
    return text.replace("\t", " ")


def _check_shape(text: str, last_wins: bool) -> None:
    """Refuse deep nesting, alias bombs and repeated keys before anything is built."""
    sizes: dict[str | None, int] = {}
    heights: dict[str | None, int] = {}
    stack: list[dict[str, Any]] = []
    nodes = 0
    for event in yaml.parse(text, _FastLoader):
        if isinstance(event, yaml.CollectionEndEvent):
            done = stack.pop()
            sizes[done["anchor"]] = nodes - done["start"] + 1
            heights[done["anchor"]] = done["deepest"] - len(stack)
            _record_depth(stack, done["deepest"])
        if not isinstance(event, yaml.NodeEvent):
            continue
        if getattr(event, "tag", None) not in _PLAIN_TAGS:
            raise FormatError(f"line {_line(event)} has a YAML tag, such as !vault, where a plain value is needed")
        if stack and stack[-1]["keys"] is not None:
            _check_key(stack[-1], event, last_wins)
        if isinstance(event, yaml.AliasEvent):
            if any(level["anchor"] == event.anchor for level in stack):
                raise FormatError("a YAML alias refers to itself")
            nodes += sizes.get(event.anchor, 0)
            _record_depth(stack, len(stack) + heights.get(event.anchor, 0))
        if isinstance(event, yaml.ScalarEvent):
            # Long text counts as many values, or aliases could multiply it unseen.
            sizes[event.anchor] = len(event.value) // 64
            nodes += sizes[event.anchor]
        nodes += 1
        if isinstance(event, yaml.CollectionStartEvent):
            keys: set[str] | None = set() if isinstance(event, yaml.MappingStartEvent) else None
            stack.append({"anchor": event.anchor, "start": nodes, "keys": keys, "seen": 0, "deepest": 0})
            _record_depth(stack, len(stack))
        if nodes > MAX_NODES:
            raise FormatError(f"its YAML expands to more than the limit of {MAX_NODES} values")


def _record_depth(stack: list[dict[str, Any]], depth: int) -> None:
    """Record how deep the current collection goes, and raise beyond the limit. An alias counts with its target."""
    if depth > MAX_DEPTH:
        raise FormatError(_TOO_DEEP)
    if stack:
        stack[-1]["deepest"] = max(stack[-1]["deepest"], depth)


def _check_key(level: dict[str, Any], event: Any, last_wins: bool) -> None:
    level["seen"] += 1
    if level["seen"] % 2 and isinstance(event, yaml.ScalarEvent) and event.value != "<<":
        if event.value in level["keys"] and not last_wins:
            raise FormatError(f"line {_line(event)} repeats a key, so its meaning is ambiguous")
        if "\xa0" in event.value:
            raise FormatError(f"line {_line(event)} has non-breaking spaces where YAML needs plain ones")
        level["keys"].add(event.value)


def _line(event: Any) -> int:
    return event.start_mark.line + 1
