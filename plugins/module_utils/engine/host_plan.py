"""What one host's turn will do."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Collection, Iterable, Sequence

from ..config.components import KUBELET, is_among
from ..config.flag_changes import differences, report
from ..errors import Day2Error
from ..node import staleness
from ..node.files import Write
from ..node.host import Host
from ..node.journal import UNDONE, Journal, is_undoing, pending, reversal
from ..node.state import plain_names
from . import staging
from .change import Change, DesiredConfig, Feature, writes_of


@dataclass(frozen=True)
class TurnRequest:
    """What a turn is asked for."""

    # It may restart these. Those `forced` restart in any case.
    components: Collection[str]
    forced: Collection[str] = ()
    stages: Sequence[str] = ()
    desired_configs: Sequence[DesiredConfig] = ()
    # Runs to undo instead, oldest first, with commas between them.
    undo_run: str = ""
    # With `undo_run`: only the latest change that they made to this component's settings.
    undo_component: str = ""
    # In check mode, files that would have been staged.
    assumed: Collection[str] = ()


@dataclass
class HostPlan:
    changes: list[Change] = field(default_factory=list)
    # Written at the start of the turn, and each at its component's restart.
    files: list[Write] = field(default_factory=list)
    settings: dict[str, list[Write]] = field(default_factory=dict)
    restarts: dict[str, str] = field(default_factory=dict)
    # For those that need a restart only to load files: the files. And those that will load them without one.
    to_load: dict[str, list[str]] = field(default_factory=dict)
    reloads: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # Turns that were cut short, and that this one finishes or undoes.
    unfinished: list[Journal] = field(default_factory=list)

    @property
    def writes(self) -> list[Write]:
        return [*self.files, *(write for writes in self.settings.values() for write in writes)]

    @property
    def affected(self) -> list[str]:
        return [*self.restarts, *self.reloads]

    @property
    def awaited(self) -> list[str]:
        """What the turns that were cut short had set out to restart."""
        return [name for journal in self.unfinished for name in journal.index["restarts"]]

    @property
    def waived(self) -> list[str]:
        return [flag for change in self.changes for flag in change.waived]

    @property
    def topics(self) -> list[str]:
        return list(dict.fromkeys(each.topic for each in self.changes if each.edits or not each.component))

    def __bool__(self) -> bool:
        return bool(self.writes or self.affected or self.unfinished)


def host_plan_for(host: Host, request: TurnRequest, features: Sequence[Feature]) -> HostPlan:
    unfinished = Journal.unfinished(host.state)
    left = pending(unfinished)
    view = host.after(left)
    if request.undo_run and request.undo_component:
        plan = undoing(view, *_reversal_for(host, request, left), features)
    elif request.undo_run:
        plan = undoing(view, *reversal(_steps_of(host, request.undo_run, features), left), features)
    else:
        plan = _forward(view, request, features)
    plan.unfinished = unfinished
    if not is_undoing(unfinished):
        _resume_settings(host, plan, left)
    # A new mode is nothing to load.
    news = [write for write in plan.files if not write.force_mode or write.content != view.read(write.path)]
    touched = _users_of(view, [*left, *news], request.assumed)
    for name, component in host.restartable.items() if host.live else ():
        process = component.process()
        if name in host.consumers and not process:
            continue
        stale = staleness.reason(host, component) if is_among(name, request.components) else None
        changed = f"it must load {', '.join(touched[name])}" if name in touched else None
        frozen = staleness.FROZEN if staleness.is_frozen(component) else None
        forced = "forced" if name in request.forced else frozen
        own = "its configuration changes" if name == KUBELET else "its flags change"
        reason = (own if name in plan.settings else None) or changed or stale or forced
        if reason:
            plan.restarts[name] = reason
        if reason and process and not forced and name not in plan.settings:
            plan.to_load[name] = [*touched.get(name, []), *staleness.changed_files(host, component, process)]
    return plan


def undoing(host: Host, writes: list[Write], foreign: Sequence[str], features: Sequence[Feature]) -> HostPlan:
    """Everything goes back, except what a feature keeps and the `foreign` files that someone has changed since."""
    kept = {path: why for feature in features for path, why in feature.keeps(host, writes).items()}
    plan = HostPlan(warnings=[f"{path} has been changed since, so it stays as it is." for path in foreign])
    plan.warnings += [f"{path} is not put back: {why}." for path, why in kept.items() if why]
    _sort_into(plan, host, (write for write in writes if write.path not in kept))
    after = host.after(plan.writes)
    for name, own in plan.settings.items():
        settings = host.components[name].settings
        edits = report(settings, differences(settings, after.components[name].settings))
        lasting = next(filter(None, (feature.lasting_after_undo(host, name, edits) for feature in features)), {})
        plan.changes.append(Change(name, name, "put back", own, name, edits, lasting=lasting))
    return _with_quiet_settings_as_files(host, plan)


def render_all(host: Host, desired_configs: Iterable[DesiredConfig], features: Sequence[Feature]) -> list[Change]:
    """Each on top of those before it."""
    changes: list[Change] = []
    by_name = {feature.name: feature for feature in features}
    for desired in desired_configs:
        if desired.feature not in by_name:
            raise Day2Error(f"A newer release has staged a wish for its {desired.feature}. Upgrade the collection")
        changes.append(by_name[desired.feature].render(host, desired))
        host = host.after(changes[-1].writes)
    return changes


def _forward(host: Host, request: TurnRequest, features: Sequence[Feature]) -> HostPlan:
    """What a component outside this turn would load has to wait: that would be a change without its gate."""
    plan, allowed = HostPlan(), set(request.components)
    staged: dict[str, Change] = {}
    for stage in request.stages:
        for name, change in staging.load(host.state, stage).items():
            staged.pop(name, None)
            if set(_users_of(host, change.writes)) - set(host.consumers) <= allowed:
                staged[name] = change
    for name in staging.void(host.state, request.stages[-1]) if request.stages else ():
        plan.warnings.append(f"{name} is not installed: its files have changed since it was staged.")
    plan.files = writes_of(staged.values())

    ordered = (desired for name in host.components for desired in request.desired_configs if desired.component == name)
    plan.changes = [*staged.values(), *render_all(host.after(plan.files), ordered, features)]
    plan.warnings += [warning for change in plan.changes for warning in change.warnings]
    _sort_into(plan, host, writes_of(change for change in plan.changes if change.component))
    return _with_quiet_settings_as_files(host, plan)


def _sort_into(plan: HostPlan, host: Host, writes: Iterable[Write]) -> None:
    """A file goes only after the settings that name it: no moment may come at which its user could not start."""
    for write in sorted(writes, key=lambda write: not _whose_settings(host, write.path)):
        users = (name for name in plan.settings if write.path in host.components[name].loads())
        owner = _whose_settings(host, write.path) or (next(users, None) if write.content is None else None)
        (plan.settings.setdefault(owner, []) if owner else plan.files).append(write)


def _resume_settings(host: Host, plan: HostPlan, left: Sequence[Write]) -> None:
    """Settings that an interrupted turn had noted, but not written, still come with a restart."""
    for name in filter(None, dict.fromkeys(_whose_settings(host, write.path) for write in left)):
        own = (write for write in (*left, *plan.writes) if _whose_settings(host, write.path) == name)
        plan.settings[name] = list({write.path: write for write in own}.values())
        plan.files = [write for write in plan.files if _whose_settings(host, write.path) != name]
        _with_quiet_settings_as_files(host, plan)


def _with_quiet_settings_as_files(host: Host, plan: HostPlan) -> HostPlan:
    """A write that changes a file's text, but not what the process gets, needs no restart."""
    for name in list(plan.settings):
        if not host.live or host.components[name].runs_like(host.after(plan.settings[name]).components[name]):
            plan.files += plan.settings.pop(name)
    return plan


def _whose_settings(host: Host, path: str) -> str | None:
    """A component's are its source, and the notes in the state folder that bear its name."""
    for name, component in host.components.items():
        is_note = path.startswith(host.state.folder + "/") and os.path.basename(path) == f"{name}.json"
        if is_note or (component.source and path == os.path.realpath(component.source)):
            return name
    return None


def _steps_of(host: Host, runs: str, features: Sequence[Feature]) -> list[Journal]:
    steps = []
    for run in plain_names(runs, "undo_run"):
        own = [step for step in Journal.of_run(host.state, run) if step.index["outcome"] != UNDONE]
        paths = {entry["path"] for step in own for entry in step.index["entries"]}
        for refusal in filter(None, (feature.against_rollback(host, paths) for feature in features)):
            raise Day2Error(f"Run {run} {refusal}")
        steps += own
    return steps


def _reversal_for(host: Host, request: TurnRequest, left: Sequence[Write]) -> tuple[list[Write], list[str]]:
    """Return the writes that undo one component's latest change, and its paths that someone has changed since."""
    steps = _steps_of(host, request.undo_run, ())
    for step in reversed(steps):
        paths = step.index.get("paths_of", {}).get(request.undo_component)
        if paths:
            writes, foreign = reversal([step], left)
            return [write for write in writes if write.path in paths], [path for path in foreign if path in paths]
    return [], []


def _users_of(host: Host, writes: Sequence[Write], paths: Collection[str] = ()) -> dict[str, list[str]]:
    """The components and consumers that load any of these files, each with those that it loads."""
    changed = {write.path for write in writes} | set(paths)
    users = {}
    for name, component in host.after(writes).restartable.items() if changed else ():
        loads = component.loads()
        if name == KUBELET and host.kubelet:
            loads.append(
                os.path.join(os.path.realpath(host.kubelet.cert_dir), os.path.basename(host.kubelet.client_store))
            )
            loads += map(os.path.realpath, (host.kubelet.client_store, host.kubelet.serving_store))
        found = sorted(changed.intersection(loads))
        if found:
            users[name] = found
    return users
