"""From wanted flags to the changes that they mean."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable, Mapping

from .args import Flags, Wanted, same


@dataclass
class Resolved:
    changes: Wanted = field(default_factory=dict)
    # What to remember: for each flag that we set, {"set": values, "replaced": values or None}.
    memory: dict[str, Any] = field(default_factory=dict)
    # What kubeadm's extraArgs must say for an upgrade to give the same flags.
    extra_args: Wanted = field(default_factory=dict)


def resolve(
    current: Flags, wanted: Wanted, memory: Mapping[str, Any], default: Callable[[str], list[str] | None]
) -> Resolved:
    result = Resolved(memory=dict(memory))
    for name, values in wanted.items():
        now, note = current.get(name), memory.get(name)
        ours = bool(note) and same(name, now, memory[name]["set"])
        if values is None:
            # The note stays after a flag is taken back, so that a second null finds nothing to do.
            known = note and (ours or same(name, now, note["replaced"]))
            values = memory[name]["replaced"] if known else default(name)
            result.extra_args[name] = None if same(name, values, default(name)) else values
        else:
            result.extra_args[name] = values
            if not same(name, now, values):
                result.memory[name] = {"set": values, "replaced": memory[name]["replaced"] if ours else now}
        if not same(name, now, values):
            result.changes[name] = values
    return result


def applied(current: Flags, changes: Wanted) -> Flags:
    return {name: values for name, values in {**current, **changes}.items() if values}


def differences(before: Flags, after: Flags) -> Wanted:
    return {name: after.get(name) for name in {**before, **after} if not same(name, before.get(name), after.get(name))}


def report(before: Flags, changes: Wanted) -> list[dict[str, Any]]:
    def shown(values: list[str] | None) -> Any:
        return values[0] if values and len(values) == 1 else values

    return [{"name": name, "before": shown(before.get(name)), "after": shown(after)} for name, after in changes.items()]
