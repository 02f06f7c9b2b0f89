"""Take one stage in the rotation of the key that signs service-account tokens."""

from __future__ import annotations

import functools
from dataclasses import dataclass

from ...module_utils.config.components import APISERVER, CONTROLLER_MANAGER
from ...module_utils.features.key_rotation.names import TOKENS
from ...module_utils.pki.rotation import ABORT, ISSUE, RETIRE, TRUST
from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Reports, has_failed
from ..phases import keys
from ..phases.keys import Key
from ..phases.rotations import begin_move, half_done, moves_of, stage_lines
from ..rotation.keys import token_move
from ..rotation.machine import TURN_BACK, Move
from ..settings.base import Settings, variable
from ..settings.rollout import Restart, Rollout
from ..settings.variables import Variables

_TITLES = {
    TRUST: "trust. Every API server accepts tokens of a new key, beside the old one's",
    ISSUE: "issue. The API servers and controller-managers sign with the new key",
    RETIRE: "retire. The old key goes, and its tokens stop working",
    TURN_BACK: "the API servers and controller-managers sign with the old key again",
    ABORT: "the new key goes, and its tokens stop working",
}
_BEFORE_THE_NEXT = {
    TRUST: "Before the stage issue, give the new JWKS to outside verifiers that keep a copy. Caches last an hour.",
    ISSUE: "Before the stage retire, replace the long-lived tokens that are kept outside the cluster.",
}
_ABORT = "Until the stage retire, day2_sa_key_stage=abort goes back to the old key."


@dataclass(frozen=True)
class Rotation(Settings):
    stage: str = variable("day2_sa_key_stage", Variables.choice, (TRUST, ISSUE, RETIRE, ABORT))
    forced: bool = variable("day2_force_retire", Variables.flag)
    restarts_workloads: bool = variable("day2_restart_workloads", Variables.flag)


def steps(run: Run) -> None:
    settings = run.first(Rotation)
    moves = moves_of(settings.stage)
    for stage in moves:
        key = Key(
            TOKENS, {host: {"stage": stage, "forced": settings.forced} for host in run.hosts}, fail_if_unrecorded=False
        )
        drops_key = stage in (RETIRE, ABORT)
        if drops_key and settings.restarts_workloads:
            run.show_plan(_plan(run, settings))
            _restart_workloads(run, key, "Restart the workloads that may still hold a token of the key that goes")
        nodes = _tokens_on_workers(run) if drops_key else {}
        reports = keys.observe(run, key)
        move = keys.next_move(run, reports, functools.partial(_choose, stage, nodes, settings.forced))
        if move.holders:
            run.warn(f"As day2_force_retire asks, these lose their tokens. {' '.join(move.holders)}")
        if move.hosts:
            run.show_plan(_plan(run, settings))
        if run.check_mode:
            keys.predict(run, key, reports, move, stage)
        elif move.hosts:
            begin_move(run, moves, stage, _TITLES)
            run.outcome.next_step = half_done("the service-account key", "day2_sa_key_stage", settings.stage)
            keys.carry_out(run, key, move)
            run.outcome.conclusion = [
                f"The stage {settings.stage} is complete.",
                *filter(None, [_BEFORE_THE_NEXT.get(stage)]),
            ]
        if stage == ISSUE and settings.restarts_workloads:
            _restart_workloads(run, key, "Restart the workloads, so that they get tokens of the new key")
    run.outcome.undo = _ABORT if settings.stage in (TRUST, ISSUE) else ""


def _choose(stage: str, nodes: Reports, forced: bool, control_plane: Reports) -> Move:
    return token_move(stage, {**nodes, **control_plane}, control_plane, forced)


def _plan(run: Run, settings: Rotation) -> list[str]:
    lines, hosts = stage_lines(moves_of(settings.stage), _TITLES), ", ".join(run.inventory.control_plane)
    lines.append(f"On {hosts}, whatever has yet to load the keys is restarted, one host at a time.")
    if settings.restarts_workloads and settings.stage != TRUST:
        lines.append("The workloads whose pods may hold a token of the key that goes are restarted.")
    return lines


def _tokens_on_workers(run: Run) -> Reports:
    """A node that cannot be asked is missing from these, and that holds the stage up."""
    workers = [host for host in run.hosts if host not in run.inventory.control_plane]
    call = Call("key_rotation", {"step": "node"})
    reports = run.attempt("Find the tokens that each node's pods have", dict.fromkeys(workers, call))
    for host, report in reports.items():
        if has_failed(report):
            run.warn(f"{host} could not be asked for its pods' tokens: {report.get('msg')}")
    return {host: report for host, report in reports.items() if "tokens" in report}


def _restart_workloads(run: Run, key: Key, title: str) -> None:
    run.call(title, {host: key.call(run, host, "workloads") for host in run.active(run.inventory.control_plane[:1])})


OPERATION = Operation(
    steps,
    (Rotation, Restart, Rollout),
    restarts=(APISERVER, CONTROLLER_MANAGER),
    needs_lockstep=True,
    tolerates=Tolerate.NOTHING,
)
