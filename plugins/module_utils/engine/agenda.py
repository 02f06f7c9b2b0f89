"""What a host's turn will do."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any, Collection, Iterable, Sequence

from ..config.args import same
from ..config.components import ALL, KUBELET
from ..config.flag_changes import differences, report
from ..features.certificates.keeping import better_than_before, steps_of
from ..features.flags.render import MEMORY, plan_flags
from ..node import staleness
from ..node.component import Component
from ..node.files import Write
from ..node.host import Host
from ..node.journal import Journal, pending, reversal
from ..node.state import plain_name
from ..node.static_pod import StaticPod
from . import staging


@dataclass
class Plan:
    # Written at the start of the turn, and each at its component's restart.
    files: list[Write] = field(default_factory=list)
    settings: dict[str, list[Write]] = field(default_factory=dict)
    installs: list[str] = field(default_factory=list)
    restarts: dict[str, str] = field(default_factory=dict)
    changes: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    lasting: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # Turns that were cut short, and that this one finishes or undoes.
    unfinished: list[Journal] = field(default_factory=list)

    @property
    def writes(self) -> list[Write]:
        return [*self.files, *staging.writes_of(self.settings)]

    @property
    def awaited(self) -> list[str]:
        """What the turns that were cut short had set out to restart."""
        return [name for journal in self.unfinished for name in journal.index["restarts"]]

    @property
    def topics(self) -> list[str]:
        """What the turn is about, in words that are the same on every host."""
        return [*(["certificates"] if self.installs else []), *(name for name in self.changes if self.changes[name])]

    def __bool__(self) -> bool:
        return bool(self.writes or self.restarts or self.unfinished)


def plan_turn(host: Host, options: dict[str, Any]) -> Plan:
    plan = Plan(unfinished=Journal.unfinished(host.state))
    chosen = ALL if options.get("components") is None else options["components"]
    allowed = [name for name in host.components if name in (*chosen, *(options.get("dependents") or []))]
    view = host.in_prospect()
    if options.get("undo_run"):
        writes, foreign = reversal(steps_of(host, options["undo_run"]), pending(plan.unfinished))
        plan_undo(view, plan, writes, foreign)
    else:
        _plan_installs(view, plan, options, allowed)
        _plan_flags(view.after(plan.files), plan, options.get("flags") or {})
        _set_aside_quiet_settings(view, plan)

    assumed = options.get("assume_changed") or []
    touched = users_of(view, plan.files, assumed)
    for name, component in host.components.items():
        stale = staleness.reason(host, component) if name in allowed else None
        forced = "forced" if options.get("force") and name in chosen else None
        reason = ("its flags change" if name in plan.settings else None) or touched.get(name) or stale or forced
        if reason and host.live:
            plan.restarts[name] = reason
    return plan


def plan_undo(host: Host, plan: Plan, writes: list[Write], foreign: Sequence[str] = ()) -> None:
    """Everything goes back, except a certificate that would not work and a file that someone has changed since."""
    plan.warnings += [f"{path} has been changed since, so it stays as it is." for path in foreign]
    kept = better_than_before(host, writes)
    plan.warnings += [f"{path} is not put back: its old certificate {why}." for path, why in kept.items() if why]
    sources = {os.path.realpath(each.source): name for name, each in host.components.items() if each.source}
    sources.update({host.state.path(MEMORY, f"{name}.json"): name for name in host.components})
    for write in (write for write in writes if write.path not in kept):
        (plan.settings.setdefault(sources[write.path], []) if write.path in sources else plan.files).append(write)
    after = host.after(plan.writes)
    for name in plan.settings:
        flags = host.components[name].flags
        plan.changes[name] = report(flags, differences(flags, after.components[name].flags))
    _set_aside_quiet_settings(host, plan)


def users_of(host: Host, writes: Iterable[Write], paths: Collection[str] = ()) -> dict[str, str]:
    """The components that load any of these files, each with the reason for its restart."""
    writes = list(writes)
    changed = {write.path for write in writes} | set(paths)
    users = {}
    for name, component in host.after(writes).components.items():
        loads = component.loads()
        if name == KUBELET and host.kubelet:
            loads.append(
                os.path.join(os.path.realpath(host.kubelet.cert_dir), os.path.basename(host.kubelet.client_store))
            )
            loads.append(os.path.realpath(host.kubelet.client_store))
        found = sorted(changed.intersection(loads))
        if found:
            users[name] = f"it must load {', '.join(found)}"
    return users


def _plan_installs(host: Host, plan: Plan, options: dict[str, Any], allowed: Collection[str]) -> None:
    """What a component outside this turn would load has to wait: that would be a change without its gate."""
    own = plain_name(options.get("stage_id") or staging.SHARED, "stage_id")
    batch: staging.Batch = {}
    for stage in dict.fromkeys((staging.SHARED, own)) if options.get("install", True) else ():
        for name, writes in staging.load(host.state, stage).items():
            batch.pop(name, None)
            if set(users_of(host, writes)) <= set(allowed):
                batch[name] = writes
        plan.warnings += [
            f"{name} is not installed: its files have changed since it was staged."
            for name in staging.void(host.state, stage)
            if stage == own
        ]
    plan.files, plan.installs = staging.writes_of(batch), list(batch)


def _plan_flags(view: Host, plan: Plan, wanted: dict[str, Any]) -> None:
    for name in (name for name in view.components if name in wanted and name != KUBELET):
        found = plan_flags(view, name, wanted[name])
        plan.warnings += found.warnings
        plan.changes[name], plan.lasting[name] = found.changes, found.lasting
        if found.writes:
            plan.settings[name] = found.writes
            view = view.after(found.writes)


def _set_aside_quiet_settings(host: Host, plan: Plan) -> None:
    """A write that changes a file's text, but not what the process gets, needs no restart."""
    for name in list(plan.settings):
        before, after = host.components[name], host.after(plan.settings[name]).components[name]
        if not host.live or _runs_alike(before, after):
            plan.files += plan.settings.pop(name)


def _runs_alike(before: Component, after: Component) -> bool:
    if isinstance(before, StaticPod) and isinstance(after, StaticPod):
        return (before.manifest and before.manifest.pod) == (after.manifest and after.manifest.pod)
    one, other = (getattr(each, "environment", {}) for each in (before, after))
    return all(same(key, [one.get(key, "")], [other.get(key, "")]) for key in {*one, *other})
