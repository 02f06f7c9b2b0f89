"""Work out the changes that take a component from its current flags to the desired ones."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable, Mapping, TypedDict

from .args import Flags, Wanted, same
from .flag_tables import successor_of


class Edit(TypedDict):
    """One setting's change, as results show it. A repeated flag has a list, and an absent one None."""

    name: str
    before: str | list[str] | None
    after: str | list[str] | None


@dataclass
class Resolved:
    """The flags to change, and what to record about them."""

    changes: Wanted = field(default_factory=dict)
    # What to remember for each flag that we set: the values "set", those "replaced", and kubeadm's "default" then.
    memory: dict[str, Any] = field(default_factory=dict)
    # What kubeadm's extraArgs must say for an upgrade to give the same flags.
    extra_args: Wanted = field(default_factory=dict)


def resolve(
    current: Flags, wanted: Wanted, memory: Mapping[str, Any], default: Callable[[str], list[str] | None]
) -> Resolved:
    """Return the changes that give the desired flags. `memory` is the last run's `Resolved.memory`.

    A null undoes our change, by bringing back the value that we replaced. For a flag that we did not set, it brings
    back kubeadm's `default`. A flag whose successor is present is removed.
    """
    result = Resolved(memory=dict(memory))
    for name, values in wanted.items():
        now, record = current.get(name), memory.get(name) or {}
        is_ours = bool(record) and same(name, now, record["set"])
        if values is not None:
            result.extra_args[name] = values
            if not same(name, now, values):
                result.memory[name] = {
                    **(record if is_ours else {"replaced": now, "default": default(name)}),
                    "set": values,
                }
        elif successor_of(name, _expected_flags(current, wanted, memory)):
            result.extra_args[name] = None
            if now:
                result.memory[name] = {
                    **(record if is_ours else {"replaced": now, "default": default(name)}),
                    "set": None,
                }
        elif is_ours or (record and same(name, now, record["replaced"])):
            # The record stays after our change is undone, so that a second null finds nothing to do.
            values = record["replaced"]
            result.extra_args[name] = None if same(name, values, record.get("default", default(name))) else values
        else:
            values, result.extra_args[name] = default(name), None
            result.memory.pop(name, None)
        if not same(name, now, values):
            result.changes[name] = values
    return result


def _expected_flags(current: Flags, wanted: Wanted, memory: Mapping[str, Any]) -> Flags:
    """Return the flags with the wanted values, and with those that we replaced in the place of each null."""
    back = {name: memory[name]["replaced"] for name, values in wanted.items() if not values and name in memory}
    return applied(current, {**wanted, **back})


def applied(current: Flags, changes: Wanted) -> Flags:
    return {name: values for name, values in {**current, **changes}.items() if values}


def differences(before: Flags, after: Flags) -> Wanted:
    return {name: after.get(name) for name in {**before, **after} if not same(name, before.get(name), after.get(name))}


def report(before: Flags, changes: Wanted) -> list[Edit]:
    def shown(values: list[str] | None) -> Any:
        return values[0] if values and len(values) == 1 else values

    return [{"name": name, "before": shown(before.get(name)), "after": shown(after)} for name, after in changes.items()]
