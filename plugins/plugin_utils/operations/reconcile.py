"""Bring the cluster in line with the inventory: first the kubelets, and then all else with one roll."""

from __future__ import annotations

from ...module_utils.config.components import ALL, APISERVER, ETCDS
from ..driver.operation import ROLLBACK, Operation
from ..driver.run import Run
from ..driver.steps import Reports
from ..phases import certificates, discovery, flags, kubelet, unnamed
from ..rollout import roll as rolls
from ..rollout.plan_text import plan_lines
from ..rollout.roll import Roll, Rules
from ..settings.certificates import EtcdRenewal, Renewal, Signing
from ..settings.discovery import Discovery
from ..settings.flags import CONTROL_PLANE, ControlPlaneFlags, EtcdFlags
from ..settings.kubelet import AbsentFiles, Kubelet, KubeletFields
from ..settings.kubespray import KubesprayAdvice
from ..settings.rollout import Restart, Rollout

_KUBELETS, _THE_REST = "the kubelets' configuration", "certificates and flags"
# An API server can be told to verify only kubelets that have their serving certificates, so those come first.
_VERIFIES_KUBELETS = "kubelet-certificate-authority"


def steps(run: Run) -> None:
    wanted = run.settings(Kubelet)
    # With other parts, day2_force_restart is left to their roll, so that no kubelet restarts twice.
    is_alone = not any(map(run.settings, (Renewal, EtcdRenewal, ControlPlaneFlags)))
    first = kubelet.prepare(run, wanted, Rules(may_force=is_alone)) if kubelet.has_work(run) else None
    if first and first.plan.turns:
        rest, seen = _in_two_stages(run, first)
    else:
        if first:
            kubelet.carry_out(run, first)
        rest, seen = _prepare_the_rest(run, first)
        if rest.plan.turns:
            run.show_plan(plan_lines(rest.plan))
    rolls.carry_out(run, rest)
    if rest.pending:
        has_flags = bool(run.settings(EtcdFlags) or run.settings(ControlPlaneFlags))
        rolls.record_after(run, rest, fail_if_unrecorded=has_flags or certificates.wants_sans(run))
    # This comes last, since a new endpoint must first be among the SANs.
    discovery.write(run, discovery.in_doubt(run, seen, {*rest.turn_reports, *(first.turn_reports if first else ())}))
    unnamed.conclude(run)


def _in_two_stages(run: Run, first: Roll) -> tuple[Roll, Reports]:
    """Show the plan of both stages, roll the kubelets, and return the second stage's roll.

    The kubelets' turns must install nothing else. So for the plan the rest is only previewed, and it is staged later.
    """
    rest, seen = _prepare_the_rest(run, first, is_preview=not run.check_mode)
    has_second = bool(rest.plan.turns)
    if has_second:
        second = [f"Stage 2 of 2: {_THE_REST}", *plan_lines(rest.plan)]
        run.show_plan([f"Stage 1 of 2: {_KUBELETS}", *plan_lines(first.plan), *second])
        run.begin_stage(1, 2, _KUBELETS)
    else:
        run.show_plan(plan_lines(first.plan))
    kubelet.carry_out(run, first)
    if has_second:
        run.begin_stage(2, 2, _THE_REST)
    return (rest, seen) if run.check_mode else _prepare_the_rest(run, first)


def _prepare_the_rest(run: Run, first: Roll | None, is_preview: bool = False) -> tuple[Roll, Reports]:
    """Stage the parts that the tags select, and plan their roll. Also return what cert_renew has said of the hosts."""
    renews_all, for_etcd = run.settings(Renewal), run.settings(EtcdRenewal)
    control_plane = run.settings(ControlPlaneFlags)
    pending = rolls.pending_for(run, {**renews_all, **for_etcd, **control_plane}, [])
    for host, each in pending.items():
        each.may_restart(ALL if host in renews_all else ())
        each.may_restart(ETCDS if host in for_etcd else (), [APISERVER] if host in for_etcd else ())
        each.may_restart(CONTROL_PLANE if host in control_plane else ())
    seen = certificates.stage(run, pending, is_preview=is_preview)
    serves = any(each.desired["serves"] for each in run.settings(Kubelet).values())
    # By the time that a real run stages this flag, the kubelets have their certificates.
    waives = serves and (is_preview or run.check_mode)
    flags.stage(run, pending, seen, is_preview, [_VERIFIES_KUBELETS] if waives else [])
    for host, each in pending.items():
        removed_first = first.pending[host].remove_files if first and host in first.pending else []
        each.remove_files = [path for path in each.remove_files if path not in removed_first]
    return rolls.prepare(run, pending, Rules(), _THE_REST, is_preview), seen


OPERATION = Operation(
    steps,
    (Restart, Rollout, KubesprayAdvice),
    settings_by_tag={
        "kubelet": [Kubelet, KubeletFields, AbsentFiles],
        "renew": [Renewal, Signing],
        "etcd": [EtcdRenewal, Signing, EtcdFlags],
        "control_plane": [ControlPlaneFlags],
        "discovery": [Discovery],
    },
    restarts=ALL,
    undo=ROLLBACK,
)
