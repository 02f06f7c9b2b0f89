"""Take one stage in the rotation of a CA, or extend a CA."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace

from ...module_utils.config.components import ALL, CA_NAMES, CONTROLLER_MANAGER
from ...module_utils.pki.rotation import ABORT, ISSUE, RETIRE, TRUST, stage_of
from ...module_utils.records import Json
from ..driver import diffs
from ..driver.operation import ROLLBACK, Operation, Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Calls
from ..phases import certificates, flags, kubelet
from ..phases.rotations import RULES, begin_move, decide, half_done, moves_of, stage_lines
from ..rollout import roll as rolls
from ..rollout.pending import STAGED, PendingByHost
from ..rollout.plan_text import plan_lines
from ..rotation.cas import EXTEND, next_move
from ..rotation.machine import TURN_BACK, Move
from ..settings.base import Settings, Source, derived, variable
from ..settings.certificates import Renewal, Signing
from ..settings.kubelet import Kubelet, serves
from ..settings.kubespray import EtcdRefresh
from ..settings.rollout import Restart, Rollout
from ..settings.variables import Variables

_STAGES = (TRUST, ISSUE, RETIRE, ABORT, EXTEND)
_CLUSTER_CA = CA_NAMES["kubernetes"]
_TITLES = {
    TRUST: "trust. Every host accepts a new CA, beside the old one",
    ISSUE: "issue. The new CA signs, and every certificate is issued again",
    RETIRE: "retire. The old CA goes",
    TURN_BACK: "the old CA signs again, and every certificate is issued again",
    ABORT: "the new CA goes",
    EXTEND: "extend. The CA gets a later end, and keeps its key",
}
_BEFORE_THE_NEXT = {
    TRUST: "Before the stage issue, restart the pods that use the API, and give kubeconfigs kept elsewhere both CAs.",
    ISSUE: "Before the stage retire, reissue the client certificates kept elsewhere, such as users' kubeconfigs.",
    RETIRE: "Kubeconfigs that the old CA signed, and saved --discovery-token-ca-cert-hash values, no longer work.",
}
_ABORT = "Until the stage retire, day2_ca_stage=abort goes back to the old CA."
_UNDO = {TRUST: _ABORT, ISSUE: _ABORT, EXTEND: ROLLBACK}


def _families(source: Source) -> list[str]:
    may_take_all = source.variables.choice("day2_ca_stage", _STAGES) == EXTEND
    ca = source.variables.choice("day2_ca", (*CA_NAMES, "all") if may_take_all else tuple(CA_NAMES))
    return list(CA_NAMES.values()) if ca == "all" else [CA_NAMES[ca]]


@dataclass(frozen=True)
class Rotation(Settings):
    stage: str = variable("day2_ca_stage", Variables.choice, _STAGES)
    # The CAs, by the names of their files.
    families: list[str] = derived(_families)
    cert_file: str = variable("day2_new_ca_cert")
    key_file: str = variable("day2_new_ca_key")
    validity: str | None = variable("day2_ca_validity", Variables.duration)
    restarts_workloads: bool = variable("day2_restart_workloads", Variables.flag)
    # Whether the host's kubelet has its serving certificate from the cluster's CA.
    kubelet_serves: bool = derived(lambda source: source.host in source.inventory.nodes and serves(source.variables))


def steps(run: Run) -> None:
    settings = run.first(Rotation)
    run.outcome.undo = _UNDO.get(settings.stage, "")
    for stage in moves_of(settings.stage):
        _take_move(run, settings, stage)


def _take_move(run: Run, settings: Rotation, stage: str) -> None:
    is_cluster_ca = settings.families == [_CLUSTER_CA]
    restarts_workloads = settings.restarts_workloads and is_cluster_ca
    if restarts_workloads and stage == ISSUE:
        run.show_plan(_plan(run, settings))
        _restart_workloads(run, "Restart the workloads that still know only the old CA")
    pending, moves = rolls.pending_for(run, run.hosts), {}
    for family in settings.families:
        moves[family] = _observe_and_stage(run, settings, stage, family, pending)
    is_due = any(move.hosts for move in moves.values())
    if run.check_mode:
        if is_due:
            run.show_plan(_plan(run, settings))
        return
    if is_due:
        _roll(run, settings, stage, pending)
        _publish(run, moves)
    # Only now does every controller-manager sign with the right CA.
    if is_cluster_ca and stage not in (TRUST, EXTEND):
        _renew_serving_certificates(run)
    if restarts_workloads and stage == TRUST:
        _restart_workloads(run, "Restart the workloads, so that they trust both CAs")
    for family, move in moves.items():
        if move.cleans:
            run.call("Forget a rotation that has ended", dict.fromkeys(run.hosts, _call("clean", family)))
    if is_due:
        advice = [_BEFORE_THE_NEXT[stage]] if is_cluster_ca and stage in _BEFORE_THE_NEXT else []
        run.outcome.conclusion = [f"The stage {settings.stage} is complete.", *advice]


def _observe_and_stage(run: Run, settings: Rotation, stage: str, family: str, pending: PendingByHost) -> Move:
    """Decide one CA's move, make the new CA if there is to be one, and stage each host's files."""
    observe = _call("observe", family, receive=stage == TRUST)
    reports = run.call("Read where each host stands", dict.fromkeys(run.hosts, observe))
    key_holders = run.inventory.etcd_and_control_plane if family == CA_NAMES["etcd"] else run.inventory.control_plane
    choose = functools.partial(next_move, stage, trusted=key_holders)
    move = decide(run.inventory.cluster, reports, "uses_ca", choose)
    pods: list[str] = next((reports[host]["old_pods"] for host in key_holders if reports[host].get("old_pods")), [])
    if pods and stage == ISSUE:
        run.warn(
            f"{len(pods)} pods have run since before the stage trust, and may know only the old CA. Restart them, or"
            f" set day2_restart_workloads: {', '.join(pods[:20])}"
        )
    if run.check_mode:
        was = {host: stage_of(reports[host]["rotation"]) if host in key_holders else "" for host in move.hosts}
        run.once(
            diffs.predict, f"the stage of {family}", {host: (f"{each}\n", f"{stage}\n") for host, each in was.items()}
        )
        run.outcome.changed |= bool(move.hosts)
    if run.check_mode or not move.hosts or not move.target:
        return move

    sealed: Json = {}
    if move.maker:
        options = {name: value or None for name, value in settings.options("cert_file", "key_file", "validity").items()}
        options.update(receivers=move.receivers, under_way=move.under_way)
        call = _call(EXTEND if stage == EXTEND else "create", family, **options)
        made = run.call("Make the new CA, and encrypt its key for each signing host", {move.maker: call})[move.maker]
        move, sealed = replace(move, target={**move.target, "new": made["new"]}), made.get("sealed", {})
    shared = {"target": move.target, "extending": stage == EXTEND, "stage_id": run.id}
    calls = {host: _call("move", family, sealed=sealed.get(host), **shared) for host in move.hosts}
    staged = run.call("Stage each host's CA files, keys and kubeconfigs", calls)
    for host, answer in staged.items():
        pending[host].note_staged(answer)
    signers = {host: answer.get("manager_args", {}) for host, answer in staged.items()}
    flags.stage_own(run, pending, CONTROLLER_MANAGER, signers)
    return move


def _roll(run: Run, settings: Rotation, stage: str, pending: PendingByHost) -> None:
    """Stage the certificates that must be issued again, and take the turns."""
    # A CA that has run out has taken the cluster down with it.
    revives = stage == EXTEND
    certificates.stage(run, pending, {"cas": settings.families, "names": None, "force": False}, revives=revives)
    roll = rolls.prepare(run, pending, replace(RULES, may_start_without_quorum=revives))
    moves = moves_of(settings.stage)
    run.show_plan([*_plan(run, settings), *(plan_lines(roll.plan) if len(moves) == 1 else [])])
    begin_move(run, moves, stage, _TITLES)
    run.outcome.next_step = half_done("the CA", "day2_ca_stage", settings.stage)
    rolls.carry_out(run, roll)
    rolls.record_after(run, roll, fail_if_unrecorded=certificates.wants_sans(run))


def _publish(run: Run, moves: dict[str, Move]) -> None:
    calls = Calls([_call("publish", family, target=move.target) for family, move in moves.items() if move.hosts])
    run.call("Bring the cluster's own copies of the CA in step", dict.fromkeys(run.inventory.control_plane[:1], calls))


def _renew_serving_certificates(run: Run) -> None:
    serving = Kubelet({"fields": {}, "serves": True})
    wanted = {host: serving for host, each in run.settings(Rotation).items() if each.kubelet_serves}
    if wanted:
        roll = kubelet.prepare(run, wanted, RULES)
        if roll.plan.turns:
            run.show_plan(plan_lines(roll.plan))
        kubelet.carry_out(run, roll)


def _restart_workloads(run: Run, title: str) -> None:
    restart, hosts = run.settings(Restart), run.active(run.inventory.control_plane[:1])
    run.call(title, {host: _call("workloads", _CLUSTER_CA, timeout=restart[host].timeout) for host in hosts})


def _plan(run: Run, settings: Rotation) -> list[str]:
    lines, is_cluster_ca = stage_lines(moves_of(settings.stage), _TITLES), settings.families == [_CLUSTER_CA]
    lines.append(
        f"Whatever has yet to load the new files of {', '.join(settings.families)} is restarted, host by host."
    )
    if is_cluster_ca and settings.restarts_workloads and settings.stage in (TRUST, ISSUE):
        lines.append("The workloads whose pods may know only the old CA are restarted.")
    serves_any = any(each.kubelet_serves for each in run.settings(Rotation).values())
    if is_cluster_ca and serves_any and settings.stage not in (TRUST, EXTEND):
        lines.append("Afterwards, a kubelet whose serving certificate is from the other CA restarts to get a new one.")
    return lines


def _call(step: str, family: str, **options: object) -> Call:
    shape = STAGED if step == "move" else None
    return Call("ca_rotation", {"step": step, "family": family, **options}, prints=True, shape=shape)


OPERATION = Operation(
    steps,
    (Rotation, Renewal, Signing, Restart, Rollout, EtcdRefresh),
    restarts=ALL,
    needs_lockstep=True,
    tolerates=Tolerate.NOTHING,
)
