"""Read and write YAML the way Kubernetes does, within limits."""

from __future__ import annotations

import json
import re
from typing import Any

import yaml

from ..errors import FormatError
from .text import decode

MAX_DEPTH = 64
MAX_NODES = 200_000

_TAG = "tag:yaml.org,2002:"
_FastLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_INT = r"[-+]?(?:0b[01_]+|0[0-7_]*|[1-9][0-9_]*|0x[0-9a-fA-F_]+)$"
_FLOAT = r"[-+]?(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"


def _loader(**patterns: str) -> Any:
    loader: Any = type("Loader", (_FastLoader,), {"yaml_implicit_resolvers": {}})
    for kind, pattern in {"null": "(?:~|null|Null|NULL|)$", "merge": "<<$", **patterns}.items():
        loader.add_implicit_resolver(_TAG + kind, re.compile(pattern), None)
    return loader


# Unlike PyYAML's own rules, these leave dates and 12:30 as text.
_Typed = _loader(
    bool="(?:[Tt]rue|TRUE|[Ff]alse|FALSE|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$", int=_INT, float=_FLOAT
)
_AsWritten = _loader(bool="(?:[Tt]rue|TRUE|[Ff]alse|FALSE)$")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


# Strings that Go would read as a boolean or a number get quotes too.
_Dumper.add_implicit_resolver(_TAG + "bool", re.compile("[yYnN]$"), None)
_Dumper.add_implicit_resolver(_TAG + "float", re.compile(r"[-+]?(?:0o[0-7]+|[0-9_.]+(?:[eE][-+]?[0-9]+)?)$"), None)


def load_all(data: bytes | str, *, as_written: bool = False) -> list[Any]:
    """The documents that are not empty. With `as_written`, numbers keep their spelling, as text."""
    text = decode(data)
    if text.lstrip().startswith("{") and "\t" in text:
        text = _untabbed_json(text)
    loader = _AsWritten if as_written else _Typed
    try:
        _check_shape(text)
        return [document for document in yaml.load_all(text, loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        line = f" near line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " (YAML does not allow tabs for indenting)" if re.search(r"(?m)^ *\t", text) else ""
        raise FormatError(f"it is not valid YAML{line}{hint}") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError):
        raise FormatError("it is not valid YAML: it holds a control character or a malformed value") from None


def load(data: bytes | str, what: str, *, as_written: bool = False) -> dict[str, Any]:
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


def _untabbed_json(text: str) -> str:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text
    return text.replace("\t", " ")


def _check_shape(text: str) -> None:
    """Refuse deep nesting, alias bombs and repeated keys before anything is built."""
    sizes: dict[str, int] = {}
    stack: list[dict[str, Any]] = []
    nodes = 0
    for event in yaml.parse(text, _FastLoader):
        if isinstance(event, yaml.CollectionEndEvent):
            done = stack.pop()
            sizes[done["anchor"]] = nodes - done["start"] + 1
        if not isinstance(event, yaml.NodeEvent):
            continue
        if stack and stack[-1]["keys"] is not None:
            _note_key(stack[-1], event)
        if isinstance(event, yaml.AliasEvent):
            if any(level["anchor"] == event.anchor for level in stack):
                raise FormatError("a YAML alias refers to itself")
            nodes += sizes.get(event.anchor, 0)
        nodes += 1
        if isinstance(event, yaml.CollectionStartEvent):
            keys: set[str] | None = set() if isinstance(event, yaml.MappingStartEvent) else None
            stack.append({"anchor": event.anchor, "start": nodes, "keys": keys, "seen": 0})
        if len(stack) > MAX_DEPTH:
            raise FormatError(f"its YAML nests deeper than the limit of {MAX_DEPTH} levels")
        if nodes > MAX_NODES:
            raise FormatError(f"its YAML expands to more than the limit of {MAX_NODES} values")


def _note_key(level: dict[str, Any], event: Any) -> None:
    level["seen"] += 1
    if level["seen"] % 2 and isinstance(event, yaml.ScalarEvent) and event.value != "<<":
        if event.value in level["keys"]:
            raise FormatError(f"line {event.start_mark.line + 1} repeats a key, so its meaning is ambiguous")
        level["keys"].add(event.value)
