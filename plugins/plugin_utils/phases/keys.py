"""One move in a rotation of the encryption key or the service-account key."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable, Mapping

from ...module_utils.config.components import APISERVER
from ...module_utils.pki.rotation import stage_of
from ...module_utils.records import Json
from ..driver import diffs
from ..driver.run import Run
from ..driver.steps import Call, Reports
from ..rollout import roll as rolls
from ..rotation.machine import Move
from ..settings.rollout import Restart
from . import flags
from .rotations import RULES, decide


@dataclass(frozen=True)
class Key:
    """A kind of key, and what is desired of it on each control-plane host."""

    kind: str
    desired: Mapping[str, Json]
    # Whether a failure to record the flags in kubeadm-config stops the rotation.
    fail_if_unrecorded: bool = True

    def call(self, run: Run, host: str, step: str, **more: object) -> Call:
        options = {"kind": self.kind, "desired": self.desired.get(host, {}), "step": step, **more}
        return Call("key_rotation", {**options, "timeout": run.settings(Restart)[host].timeout}, prints=True)


def observe(run: Run, key: Key) -> Reports:
    """Claim each control-plane host's keys for this run, and return where each stands."""
    calls = {host: key.call(run, host, "observe") for host in run.active(run.inventory.control_plane)}
    return run.call("Claim each host's keys for this run, and read where it stands", calls)


def next_move(run: Run, reports: Reports, choose: Callable[[Reports], Move]) -> Move:
    return decide(run.inventory.control_plane, reports, "fingerprint", choose)


def predict(run: Run, key: Key, reports: Reports, move: Move, stage: str) -> None:
    """In check mode, report the move as a change of each host's stage."""
    header = f"the stage of the {key.kind} key"
    sides = {host: (f"{stage_of(reports[host]['rotation'])}\n", f"{stage}\n") for host in move.hosts}
    run.once(diffs.predict, header, sides)
    run.outcome.changed |= bool(move.hosts)


def rewrite(run: Run, key: Key, move: Move) -> None:
    first = run.inventory.control_plane[0]
    title = "Rewrite what etcd holds with another key, and prove that none is left"
    run.call(title, {first: key.call(run, first, "rewrite", target=move.target or {})})


def carry_out(run: Run, key: Key, move: Move) -> None:
    """Make the new key if there is to be one, stage each host's files, roll, and prove the stage."""
    control_plane = run.active(run.inventory.control_plane)
    target, sealed = move.target, {}
    if move.maker:
        call = key.call(run, move.maker, "create", receivers=move.receivers)
        made = run.call("Make the new key, and encrypt it for the other hosts", {move.maker: call})[move.maker]
        target, sealed = made["target"], made["sealed"]
    pending = rolls.pending_for(run, control_plane)
    calls = {
        host: key.call(run, host, "move", target=target, sealed=sealed.get(host), stage_id=run.id)
        for host in move.hosts
        if target
    }
    staged = run.call("Stage each host's keys", calls)
    for host, answer in staged.items():
        pending[host].note_staged(answer)
    flags.stage_own(run, pending, APISERVER, {host: answer["apiserver_args"] for host, answer in staged.items()})
    rolls.roll_and_record(run, pending, RULES, fail_if_unrecorded=key.fail_if_unrecorded)
    calls = {host: key.call(run, host, "finalize", target=move.target or {}) for host in control_plane}
    run.call("Prove the stage, and forget a rotation that has ended", calls)
