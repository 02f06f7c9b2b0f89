"""Work out what one host's turn will write and restart."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Collection, Iterable, Mapping, Sequence

from ..config.components import KUBELET, is_among
from ..config.flag_changes import differences, report
from ..errors import Day2Error
from ..node import staleness
from ..node.files import Write
from ..node.host import Host
from ..node.journal import UNDONE, Journal, is_undoing, pending, reversal
from ..node.removals import removals
from ..node.state import plain_names
from . import staging
from .change import Change, DesiredConfig, Feature, writes_of

WITH_NEW_KUBELET = "a new kubelet may replace its pod"


@dataclass(frozen=True)
class TurnRequest:
    """What a turn is asked for."""

    # The turn may restart these components. Those in `forced` restart in any case.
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
    # The operator's files that are to go.
    remove_files: Sequence[str] = ()


@dataclass
class HostPlan:
    changes: list[Change] = field(default_factory=list)
    # `files` are written at the start of the turn, and each component's `settings` at its restart.
    files: list[Write] = field(default_factory=list)
    settings: dict[str, list[Write]] = field(default_factory=dict)
    # These come last, when the components have been proved without those files.
    removals: list[Write] = field(default_factory=list)
    # By component, why it restarts.
    restarts: dict[str, str] = field(default_factory=dict)
    # For each component that needs a restart only to load files, those files.
    to_load: dict[str, list[str]] = field(default_factory=dict)
    # The components that will load their new files without a restart, each with the reason.
    reloads: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # Turns that were cut short, and that this one finishes or undoes.
    unfinished: list[Journal] = field(default_factory=list)

    @property
    def writes(self) -> list[Write]:
        return [*self.files, *(write for writes in self.settings.values() for write in writes), *self.removals]

    @property
    def affected(self) -> list[str]:
        return [*self.restarts, *self.reloads]

    @property
    def awaited(self) -> list[str]:
        """The components that interrupted turns had set out to restart."""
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
    """Plan a turn from the request, the writes that interrupted turns have left, and the live processes."""
    unfinished = Journal.unfinished(host.state)
    unwritten = pending(unfinished)
    view = host.after(unwritten)
    if request.undo_run and request.undo_component:
        plan = undoing(view, *_reversal_for(host, request, unwritten), features)
    elif request.undo_run:
        plan = undoing(view, *reversal(_steps_of(host, request.undo_run, features), unwritten), features)
    else:
        plan = _forward(view, request, features)
    plan.unfinished = unfinished
    if not is_undoing(unfinished):
        _resume_settings(host, plan, unwritten)
    # A new mode is nothing to load.
    new_content = [write for write in plan.files if not write.force_mode or write.content != view.read(write.path)]
    touched = _users_of(view, [*unwritten, *new_content], request.assumed)
    if not host.live:
        return plan
    coming, replaced = host.after(plan.writes), pods_of_new_kubelet(host, plan.settings)
    for name, component in host.restartable.items():
        process = component.process()
        if name in host.consumers and not process:
            continue
        # This turn closes the interrupted ones, so it must finish their restarts too.
        stale = staleness.reason(host, component) if is_among(name, [*request.components, *plan.awaited]) else None
        changed = f"it must load {', '.join(touched[name])}" if name in touched else None
        frozen = staleness.FROZEN if staleness.is_frozen(component) else None
        forced = "forced" if name in request.forced else frozen
        own = "its configuration changes" if name == KUBELET else "its flags change"
        new = name in plan.settings and coming.components[name].has_new_program(component)
        own = "its version changes" if new else own
        with_kubelet = WITH_NEW_KUBELET if name in replaced else None
        reason = (own if name in plan.settings else None) or changed or stale or forced or with_kubelet
        if reason:
            plan.restarts[name] = reason
        if reason and process and not forced and not with_kubelet and name not in plan.settings:
            plan.to_load[name] = [*touched.get(name, []), *staleness.changed_files(host, component, process)]
    return plan


def pods_of_new_kubelet(host: Host, settings: Mapping[str, Sequence[Write]]) -> list[str]:
    """Return the components that must stop before these settings give the kubelet another program.

    A new kubelet may stop all static pods together, seconds after its start, as that of 1.34 does.
    """
    coming = host.after(settings.get(KUBELET, ())).kubelet
    is_new = coming and coming.has_new_program(host.kubelet)
    return [name for name, each in host.components.items() if each.is_pod and is_new]


def undoing(host: Host, writes: list[Write], foreign: Sequence[str], features: Sequence[Feature]) -> HostPlan:
    """Plan an undo. All goes back but what a feature keeps, and the `foreign` files that someone has changed since."""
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
    """Render each desired config into a change, on top of those before it."""
    changes: list[Change] = []
    by_name = {feature.name: feature for feature in features}
    for desired in desired_configs:
        if desired.feature not in by_name:
            raise Day2Error(f"A newer release has staged a change for {desired.feature}. Upgrade the collection")
        changes.append(by_name[desired.feature].render(host, desired))
        host = host.after(changes[-1].writes)
    return changes


def _forward(host: Host, request: TurnRequest, features: Sequence[Feature]) -> HostPlan:
    """Plan the staged changes. One that a component outside this turn would load waits, since it would skip a gate."""
    plan, allowed = HostPlan(), set(request.components)
    staged: dict[str, Change] = {}
    for stage in request.stages:
        for name, change in staging.load(host.state, stage).items():
            staged.pop(name, None)
            if set(_users_of(host, change.writes)) - set(host.consumers) <= allowed:
                staged[name] = change
    if request.stages:
        for name in staging.void(host.state, request.stages[-1]):
            plan.warnings.append(f"{name} is not installed: its files have changed since it was staged.")
    plan.files = writes_of(staged.values())

    ordered = (desired for name in host.components for desired in request.desired_configs if desired.component == name)
    plan.changes = [*staged.values(), *render_all(host.after(plan.files), ordered, features)]
    plan.warnings += [warning for change in plan.changes for warning in change.warnings]
    _sort_into(plan, host, writes_of(change for change in plan.changes if change.component))
    if request.remove_files:
        plan.removals = removals(host.after(plan.writes), request.remove_files)
    return _with_quiet_settings_as_files(host, plan)


def _sort_into(plan: HostPlan, host: Host, writes: Iterable[Write]) -> None:
    """Add each write to the plan's files, or to a component's settings.

    A file is removed only after the settings that name it, so that its component could start at any moment.
    """
    for write in sorted(writes, key=lambda write: not _whose_settings(host, write.path)):
        users = (name for name in plan.settings if write.path in host.components[name].loads())
        owner = _whose_settings(host, write.path) or (next(users, None) if write.content is None else None)
        (plan.settings.setdefault(owner, []) if owner else plan.files).append(write)


def _resume_settings(host: Host, plan: HostPlan, unwritten: Sequence[Write]) -> None:
    """Add the settings that an interrupted turn had journaled but not written. They still come with a restart."""
    for name in filter(None, dict.fromkeys(_whose_settings(host, write.path) for write in unwritten)):
        own = (write for write in (*unwritten, *plan.writes) if _whose_settings(host, write.path) == name)
        plan.settings[name] = list({write.path: write for write in own}.values())
        plan.files = [write for write in plan.files if _whose_settings(host, write.path) != name]
        _with_quiet_settings_as_files(host, plan)


def _with_quiet_settings_as_files(host: Host, plan: HostPlan) -> HostPlan:
    """Treat as plain files the settings whose text changes, but not their meaning. Those need no restart."""
    for name in list(plan.settings):
        if not host.live or host.components[name].runs_like(host.after(plan.settings[name]).components[name]):
            plan.files += plan.settings.pop(name)
    return plan


def _whose_settings(host: Host, path: str) -> str | None:
    """Name the component whose settings a path holds: its manifest or config file, or its note in the state folder."""
    for name, component in host.components.items():
        is_note = path.startswith(host.state.folder + "/") and os.path.basename(path) == f"{name}.json"
        if is_note or (component.source and path == os.path.realpath(component.source)):
            return name
    return None


def _steps_of(host: Host, runs: str, features: Sequence[Feature]) -> list[Journal]:
    """Return these runs' journals that are not yet undone. Raise if a feature forbids their rollback."""
    steps = []
    for run in plain_names(runs, "undo_run"):
        own = [step for step in Journal.of_run(host.state, run) if step.index["outcome"] != UNDONE]
        paths = {entry["path"] for step in own for entry in step.index["entries"]}
        for feature in features:
            refusal = feature.against_rollback(host, paths)
            if refusal:
                raise Day2Error(f"Run {run} {refusal}")
        steps += own
    return steps


def _reversal_for(host: Host, request: TurnRequest, unwritten: Sequence[Write]) -> tuple[list[Write], list[str]]:
    """Return the writes that undo each run's latest change of one component, and the paths changed by others since."""
    paths_of = {
        step: paths
        for step in _steps_of(host, request.undo_run, ())
        if (paths := step.index.get("paths_of", {}).get(request.undo_component))
    }
    latest = {step.run: step for step in paths_of}.values()
    own = {path for step in latest for path in paths_of[step]}
    writes, foreign = reversal(latest, unwritten)
    return [write for write in writes if write.path in own], [path for path in foreign if path in own]


def _users_of(host: Host, writes: Sequence[Write], paths: Collection[str] = ()) -> dict[str, list[str]]:
    """Map each component or consumer that loads any of these files to those that it loads."""
    changed = {write.path for write in writes} | set(paths)
    users = {}
    if not changed:
        return {}
    for name, component in host.after(writes).restartable.items():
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
