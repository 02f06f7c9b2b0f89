"""The names by which an EncryptionConfiguration covers resources, such as secrets, *.apps or *.*."""

from __future__ import annotations

from typing import Iterable

from ..errors import Day2Error

_NOT_SERVED = ("apiserveripinfo", "serviceipallocations", "servicenodeportallocations")


def covering(resource: str) -> tuple[str, ...]:
    """Return the names that cover a resource, narrowest first."""
    return tuple(dict.fromkeys((resource, f"*.{resource.partition('.')[2]}", "*.*")))


def merged(names: Iterable[str]) -> list[str]:
    """Leave out each name that another covers. The API server exits on a name that follows its wildcard."""
    given = list(dict.fromkeys(names))
    return [name for name in given if not set(covering(name)[1:]) & set(given)]


def first_minor_for(name: str) -> int:
    """Return the first minor release of Kubernetes that encrypts under this name. An older one ignores it."""
    resource, _, group = name.partition(".")
    if resource == "*":
        return 27
    return 26 if "." in group and not group.endswith(".k8s.io") else 0


def checked(name: str) -> str:
    """Return a name in its usual spelling, or refuse one on which the API server would exit."""
    resource, _, group = name.partition(".")
    faults = (
        (name == "*" or not resource, "Use *. for the core group, *.GROUP for another, or *.* for everything"),
        (group == "*" and resource != "*", "Give the group, as in deployments.apps"),
        (group == "events.k8s.io", "Those are stored as events, so use that name"),
        (group == "extensions", "That group is gone, so give the resource's present one"),
        (name in _NOT_SERVED, "It has no REST API, so leave it out"),
    )
    advice = next((advice for is_found, advice in faults if is_found), None)
    if advice:
        raise Day2Error(f"the API server would not start with {name!r} among the resources to encrypt. {advice}")
    return name if group or resource == "*" else resource
