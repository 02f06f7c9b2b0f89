"""The plan of restore_objects, in words. Pure functions."""

from __future__ import annotations

from typing import Iterator

from ...module_utils.features.objects.plan import Plan
from ..report.words import counted, printable, wrapped

# How many lines of one sort a real run prints.
_MOST_LINES = 30


def plan_lines(plan: Plan, lists_all: bool) -> Iterator[str]:
    """Yield the plan by namespace and kind. With `lists_all`, every object is named."""
    if plan.create:
        yield f"Create {counted(len(plan.create), 'object')}, and restart nothing:"
        yield from _by_namespace(plan.create, lists_all)
        yield from _dry_run(plan)
    if plan.complete:
        yield f"Complete {counted(len(plan.complete), 'object')} that an earlier run has left pending:"
        yield from _by_namespace(plan.complete, lists_all)
    if plan.differing:
        yield "In the cluster and different from the archive, so left as they are:"
        yield from _limited(plan.differing, lists_all)
    if plan.same:
        yield f"In the cluster as in the archive: {counted(plan.same, 'object')}."
    if plan.left_alone:
        reasons = "; ".join(f"{number:,} {reason}" for reason, number in sorted(plan.left_alone.items()))
        yield from wrapped(f"Not restored: {reasons}.", "", "  ")
    if plan.notes:
        yield "Note:"
        yield from _limited(plan.notes, lists_all)


def conclusion(plan: Plan) -> list[str]:
    if not plan.differing:
        return []
    return [
        f"Different from the archive, and left as they are: {counted(len(plan.differing), 'object')}, which the plan"
        " names. To get the archived one, delete it and run again."
    ]


def diff(plan: Plan) -> str:
    """Return a line for each object that is written. No content is shown."""
    names = (f"{kind} {namespace}{'/' if namespace else ''}{name}" for kind, namespace, name in plan.create)
    pending = (f"{kind} {name} (completed)" for kind, _, name in plan.complete)
    return "".join(f"{printable(each)}\n" for each in (*names, *pending))


def _by_namespace(objects: list[list[str]], lists_all: bool) -> Iterator[str]:
    grouped: dict[str, dict[str, list[str]]] = {}
    for kind, namespace, name in objects:
        grouped.setdefault(namespace, {}).setdefault(kind, []).append(name)
    for namespace, by_kind in sorted(grouped.items()):
        where = f"In {namespace}" if namespace else "Cluster-wide"
        if lists_all:
            yield f"  {where}:"
            for kind, names in by_kind.items():
                yield from wrapped(f"{kind}: {', '.join(names)}", "    ", "      ")
        else:
            counts = ", ".join(f"{len(names):,} {kind}" for kind, names in by_kind.items())
            yield from wrapped(f"{where}: {counts}", "  ", "    ")


def _dry_run(plan: Plan) -> list[str]:
    if plan.tried == len(plan.create):
        return ["  The API server has accepted each in a dry run."]
    text = (
        f"The API server has accepted {plan.tried:,} of them in a dry run. It can judge the others only once what they"
        " need exists, such as their namespace."
    )
    return wrapped(text, "  ", "  ")


def _limited(texts: list[str], lists_all: bool) -> Iterator[str]:
    shown = texts if lists_all else texts[:_MOST_LINES]
    for text in shown:
        yield from wrapped(text, "  ", "    ")
    if len(shown) < len(texts):
        yield f"  and {len(texts) - len(shown):,} more, which --check lists"
