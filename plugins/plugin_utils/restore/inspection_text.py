"""What a look into the archive has found, in words."""

from __future__ import annotations

from typing import Iterator

from ...module_utils.config.archive import BACK, CHANGED, LOST
from ...module_utils.records import Json
from ..report.words import counted, some, wrapped

_HEADINGS = {
    BACK: "Would come back, since the cluster no longer has them",
    LOST: "Would be lost, since they were created after the backup",
    CHANGED: "Would lose their changes since the backup",
}
_NAMESPACES_SHOWN = 30


def difference_lines(inspected: Json) -> Iterator[str]:
    """List what a restore would do to the cluster's objects, by namespace and resource."""
    if "differences" not in inspected:
        yield f"What would come back, and what would be lost, is unknown: {inspected.get('unopened')}."
        return
    for effect, heading in _HEADINGS.items():
        by_namespace = inspected["differences"][effect]
        totals = {name: sum(each["count"] for each in found.values()) for name, found in by_namespace.items()}
        yield f"{heading}: {counted(sum(totals.values()), 'object')}."
        # What belongs to no namespace comes first, and then the namespaces with the most objects.
        names = sorted(totals, key=lambda name: (bool(name), -totals[name], name))
        for name in names[:_NAMESPACES_SHOWN]:
            listed = "; ".join(_entry(*each) for each in sorted(by_namespace[name].items()))
            yield from wrapped(f"{f'in {name}' if name else 'cluster-wide'}: {listed}", "  ", "      ")
        if names[_NAMESPACES_SHOWN:]:
            yield from wrapped(f"also in {some(names[_NAMESPACES_SHOWN:], 20)}", "  ", "      ")


def reading_lines(inspected: Json) -> Iterator[str]:
    """Say how much of the archive an API server has read."""
    if "read" not in inspected:
        yield f"Not verified: no API server has read the archive, since {inspected.get('unopened')}."
        return
    read = inspected["read"]
    encrypted = [f"{name} ({read[name]:,})" for name in inspected["encrypted"] if read[name]]
    among = f", among them these encrypted ones: {some(encrypted)}" if encrypted else ""
    yield f"An API server has read {counted(sum(read.values()), 'object')} from the archive{among}."
    for needed in dict.fromkeys(inspected["unverified"].values()):
        names = [name for name, each in inspected["unverified"].items() if each == needed]
        yield f"Not verified: {some(names)}, which cannot be read without {needed}."
    for name, error in inspected["unreadable"].items():
        yield from wrapped(f"Unreadable: {name} ({error})", "", "  ")


def _entry(resource: str, found: Json) -> str:
    more = found["count"] - len(found["names"])
    return f"{resource} ({', '.join(found['names'])}{f' and {more:,} more' if more else ''})"
