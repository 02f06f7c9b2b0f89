"""Compare a host with the inventory: render each desired config as `reconcile` would, and write nothing."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar, Iterator, Mapping, Sequence

from .config.components import APISERVER, ETCD_EVENTS, KUBELET
from .config.findings import CONFIGURE_KUBELET, DRIFT, RECONCILE, Finding, finding
from .config.flag_changes import Edit
from .engine.change import Change, DesiredConfig, writes_of
from .engine.host_options import HostOptions
from .engine.host_plan import render_all
from .errors import Day2Error
from .features.diagnosis.shared import may_show
from .features.flags import reconcile
from .features.key_rotation.report import encryption_drift
from .features.kubelet.feature import KubeletChanges
from .node import staleness
from .node.host import Host
from .node.removals import removals
from .records import Json, record
from .turns import FEATURES

STEP = "inventory_drift"


@dataclass(frozen=True)
class Options(HostOptions):
    keeps_log: ClassVar[bool] = False
    # By component, the options that static_pod_reconcile or etcd_env_reconcile would get.
    flags: Mapping[str, Json] = field(default_factory=dict)
    # The kubelet's desired configuration.
    settings: Json = field(default_factory=dict)
    # The paths in day2_files that are to go.
    absent_files: Sequence[str] = ()
    # The `goal` and the `resources` of encryption at rest.
    encryption: Json = field(default_factory=dict)


def run(options: Options) -> Json:
    """Return the `findings`, and as `notes` what `reconcile` would warn of and leave as it is."""
    host, stale = options.host, staleness.pending_restarts(options.host)
    findings: list[Finding] = []
    notes: list[str] = []
    changes: list[Change] = []
    for desired in _desired_configs(options):
        try:
            (change,) = render_all(host, [desired], FEATURES)
        except Day2Error as error:
            message = f"What the inventory wants of {desired.component} is refused. {str(error).rstrip('.')}."
            findings.append(finding(DRIFT, host.name, message))
            continue
        changes.append(change)
        findings += _differences(options, change, stale.get(change.component, ""))
        notes += [] if change.writes else change.warnings
    findings += _leftovers(host.after(writes_of(changes)), options.absent_files)
    if options.encryption and APISERVER in host.components:
        try:
            findings += encryption_drift(host, options.encryption["goal"], options.encryption["resources"])
        except Day2Error as error:
            message = f"Encryption at rest cannot be compared with the inventory: {str(error).rstrip('.')}."
            findings.append(finding(DRIFT, host.name, f"{message} Correct that, then check again."))
    return {"changed": False, "findings": findings, "notes": notes}


def _desired_configs(options: Options) -> Iterator[DesiredConfig]:
    """Yield those of the components that `reconcile` would act on here."""
    components = options.host.components
    for name, wanted in options.flags.items():
        if name in components and not (name == ETCD_EVENTS and components[name].is_pod):
            yield reconcile.desired_config(
                record(reconcile.Options, {**wanted, "absent_files": options.absent_files}), name
            )
    if options.settings and KUBELET in components:
        yield DesiredConfig(KubeletChanges.name, KUBELET, options.settings)


def _differences(options: Options, change: Change, restart_reason: str) -> Iterator[Finding]:
    name, component = change.component, options.host.components[change.component]
    if change.writes:
        fix = CONFIGURE_KUBELET if name == KUBELET else RECONCILE
        edits = ", ".join(_described(options, edit) for edit in change.edits) or component.source
        message = f"{name} differs from the inventory in {edits}. Run day2.kubeadm.{fix}."
        yield finding(DRIFT, options.host.name, message, fix)
    elif component.source and component.source in restart_reason:
        message = f"{name} has the inventory's settings on disk, and has not loaded them. Run day2.kubeadm.reconcile."
        yield finding(DRIFT, options.host.name, message, RECONCILE)


def _leftovers(view: Host, absent_files: Sequence[str]) -> list[Finding]:
    """Name the files that are to go, and are there. `view` is the host with the inventory's settings."""
    try:
        paths = ", ".join(write.path for write in removals(view, absent_files))
    except Day2Error as error:
        return [finding(DRIFT, view.name, f"What day2_files wants is refused. {str(error).rstrip('.')}.")]
    message = f"The host still has {paths}, which day2_files marks as absent. Run day2.kubeadm.reconcile."
    return [finding(DRIFT, view.name, message, RECONCILE)] if paths else []


def _described(options: Options, edit: Edit) -> str:
    """Name a setting, with its two values if both may be shown."""
    values = [edit["before"], edit["after"]]
    if not all(each is None or (isinstance(each, str) and may_show(options, each)) for each in values):
        return edit["name"]
    before, after = ("unset" if each is None else each for each in values)
    return f"{edit['name']} (is {before}, should be {after})"
