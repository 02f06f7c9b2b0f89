"""Turn JSON from Ansible or the state folder into dataclasses, and check its shape."""

from __future__ import annotations

import dataclasses
from typing import Any, Dict, Mapping, TypeVar

# A JSON object from outside: a module's options or result, or a document of the API or the state folder.
Json = Dict[str, Any]
R = TypeVar("R")


def record(kind: type[R], given: Mapping[str, Any]) -> R:
    """Build a dataclass from a mapping. A null or absent value gets the field's default; other keys are ignored."""
    names = (field.name for field in dataclasses.fields(kind))  # type: ignore[arg-type]
    return kind(**{name: given[name] for name in names if given.get(name) is not None})


def fits(value: Any, shape: Any) -> bool:
    """Return whether a JSON value has this shape.

    In a shape, a key that ends in ? may be absent, and * stands for every key. More keys are allowed.
    A list gives its items' shape, a tuple a choice of shapes, and a frozenset a choice of words.
    """
    if isinstance(shape, list):
        return isinstance(value, list) and all(fits(item, shape[0]) for item in value)
    if isinstance(shape, tuple):
        return any(fits(value, each) for each in shape)
    if isinstance(shape, frozenset):
        return isinstance(value, str) and value in shape
    if not isinstance(shape, dict):
        return isinstance(value, shape)
    if not isinstance(value, dict):
        return False
    if "*" in shape:
        return all(fits(item, shape["*"]) for item in value.values())
    return all(
        fits(value[key.rstrip("?")], inner) if key.rstrip("?") in value else key.endswith("?")
        for key, inner in shape.items()
    )
