"""The selectors that say which objects of an archive are meant. Pure functions."""

from __future__ import annotations

import difflib
from typing import Any, Iterable, Mapping, NamedTuple

from ...cluster.resources import Resource
from ...errors import Day2Error
from .kinds import NAMESPACE, kind_of

EXAMPLE = """-e '{"%s": [{"namespace": "shop"}]}'"""


class Selector(NamedTuple):
    """An object must match every field that is not empty."""

    namespace: str = ""
    kind: str = ""
    name: str = ""

    def __str__(self) -> str:
        return "{" + ", ".join(f"{key}: {value}" for key, value in self._asdict().items() if value) + "}"

    def may_match(self, resource: Resource) -> bool:
        """Return whether any object of this resource can match."""
        if self.namespace and not resource.is_namespaced and kind_of(resource) != NAMESPACE:
            return False
        return not self.kind or self.kind.lower() in spellings(resource)

    def matches(self, resource: Resource, namespace: str, name: str) -> bool:
        """A Namespace counts as being in itself."""
        home = namespace if resource.is_namespaced else name
        return self.name in ("", name) and self.namespace in ("", home) and self.may_match(resource)


def parse(given: Any, variable: str) -> list[Selector]:
    """Return the selectors in a variable's value, or raise Day2Error."""
    if not isinstance(given, (list, tuple)):
        raise Day2Error(f"{variable} must be a list of selectors. On the command line: {EXAMPLE % variable}")
    return [_parse_one(each, f"Selector {number} of {variable}") for number, each in enumerate(given, 1)]


def spellings(resource: Resource) -> set[str]:
    """Return the names by which a selector can mean this resource, in lower case."""
    words = {each.lower() for each in (resource.kind, resource.plural, *resource.short_names)}
    return words | {f"{each}.{resource.group or 'core'}" for each in words}


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence with the nearest known word, with a leading blank, or "" if none is near."""
    nearest = difflib.get_close_matches(word.lower(), known, 1)
    return f" Did you mean {nearest[0]}?" if nearest else ""


def _parse_one(given: Any, subject: str) -> Selector:
    advice = "Give it any of namespace, kind and name."
    if not isinstance(given, Mapping):
        raise Day2Error(f"{subject} is not a map. {advice}")
    if not given:
        raise Day2Error(f"{subject} is empty, and would match every object. {advice}")
    for key, value in given.items():
        if key not in Selector._fields:
            raise Day2Error(f"{subject} has the unknown key {key}.{suggestion(str(key), Selector._fields)} {advice}")
        if value is None or (isinstance(value, str) and not value.strip()):
            raise Day2Error(f"{subject} has an empty {key}. Give it a value, or leave the key out to match any {key}.")
        if not isinstance(value, str):
            raise Day2Error(f"{subject} has a {key} that is not text. Give one {key} for each selector, in quotes.")
    return Selector(**{str(key): str(value).strip() for key, value in given.items()})
