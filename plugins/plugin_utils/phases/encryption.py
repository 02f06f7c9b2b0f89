"""Take encryption at rest from where the hosts stand to a goal, one stage after another."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field, replace
from typing import Mapping

from ...module_utils.config.kubespray_encryption import NO_FALLBACK
from ...module_utils.errors import Day2Error
from ...module_utils.features.key_rotation.names import ENCRYPTION, RESTORED
from ...module_utils.pki.rotation import ISSUE, RETIRE, TRUST
from ..driver.run import Run
from ..driver.steps import Reports
from ..rotation.keys import LOAD, encryption_move
from ..rotation.machine import Move
from ..settings.encryption import DISABLED, ENABLED, ROTATE, Encryption
from . import defrag, keys
from .keys import Key

_ROTATION = [TRUST, ISSUE, RETIRE]
_TITLES = {
    LOAD: "every API server first loads the files that it has now",
    RESTORED: "the restored objects are rewritten under today's key and checked in etcd. Then the archive's key goes",
    TRUST: "trust. Every API server gets the new provider as a reader",
    ISSUE: "issue. Every API server writes with the new provider",
    RETIRE: "retire. The objects are rewritten and checked in etcd, and then the old key goes",
}
_HALF_DONE = (
    "The rotation of the encryption key is half done. Every key that the data needs is still in the API servers' files."
    " Repair the cause, then run the same command again: it goes on from the stage {stage}. Run no Kubespray and no"
    " `kubeadm upgrade` before that."
)
_ONLY_CHECKS_LEFT = (
    "The stage retire is complete. Repair the cause, then run day2.kubeadm.encryption with day2_encryption={goal} to"
    " finish."
)
# A stage that is still not complete after this many rolls never will be.
_TRIES = 2


@dataclass
class _Stages:
    """The stages of this run as far as they can be foreseen, and the one that it has reached."""

    names: list[str] = field(default_factory=list)
    index: int = 0
    tries: int = 0

    def reach(self, stage: str, reports: Reports) -> None:
        is_again = self.names[self.index : self.index + 1] == [stage] and self.tries > 0
        self.tries = self.tries + 1 if is_again else 1
        if stage not in self.names[self.index :]:
            self.names = [*self.names[: self.index + bool(self.names)], *_foreseen(stage, reports)]
        self.index = self.names.index(stage, self.index)


def reach_goal(run: Run, settings: Mapping[str, Encryption], numbers_stages: bool = True) -> list[str]:
    """Make one move after another, and then erase the old values from etcd's files. Return the stages that were due."""
    stages = _Stages()
    while True:
        key = Key(ENCRYPTION, {host: each.options() for host, each in settings.items()})
        reports = keys.observe(run, key)
        goal = next(iter(settings.values())).goal
        move = keys.next_move(run, reports, functools.partial(encryption_move, goal))
        _warn(run, move, next(iter(settings.values())))
        if move.hosts:
            _begin(run, stages, move, reports, goal, numbers_stages)
        if move.rewrites:
            keys.rewrite(run, key, move)
        if run.check_mode:
            keys.predict(run, key, reports, move, move.stage)
            return stages.names
        if move.hosts:
            keys.carry_out(run, key, move)
        if move.stage == RETIRE and numbers_stages:
            run.outcome.next_step = _ONLY_CHECKS_LEFT.format(goal=DISABLED if goal == DISABLED else ENABLED)
        if move.is_last:
            _erase_old_values(run, key, reports)
            return stages.names
        if move.stage == RETIRE and goal == ROTATE:
            # The key has been replaced, so all that is left is to see that encryption stays on.
            settings = {host: replace(each, goal=ENABLED, resources=[]) for host, each in settings.items()}


def _foreseen(stage: str, reports: Reports) -> list[str]:
    """Return this stage with those before it in its rotation, and those that are known to follow."""
    # On Kubespray, a rotation goes by way of a key of another name.
    rotations = _ROTATION * (2 if any(each.get("rotates_twice") for each in reports.values()) else 1)
    if stage in _ROTATION:
        return rotations
    return [stage, *(rotations if any(each["due"] for each in reports.values()) else [])]


def _begin(run: Run, stages: _Stages, move: Move, reports: Reports, goal: str, numbers_stages: bool) -> None:
    stages.reach(move.stage, reports)
    if stages.tries > _TRIES:
        left = [f"{host} ({'; '.join(each['unfinished'])})" for host, each in reports.items() if each["unfinished"]]
        raise Day2Error(f"The stage {move.stage} does not get complete on {', '.join(left)}. Run day2.kubeadm.check.")
    total = len(stages.names)
    lines = [
        f"Stage {index + 1} of {total}: {_TITLES[name]}."
        + (" An earlier run has done that." if index < stages.index else "")
        for index, name in enumerate(stages.names)
    ]
    lines.append(f"A stage that changes its file restarts kube-apiserver on {', '.join(reports)}, one host at a time.")
    if goal != DISABLED:
        lines.append("Last, etcd is compacted and defragmented, if it can spare a member.")
    run.show_plan(lines)
    if run.check_mode:
        return
    if numbers_stages:
        run.begin_stage(stages.index + 1, total, f"{_TITLES[move.stage]}.")
        run.outcome.next_step = _HALF_DONE.format(stage=move.stage)
    else:
        run.say(f"Encryption: {_TITLES[move.stage]}.")


def _warn(run: Run, move: Move, settings: Encryption) -> None:
    if move.absent:
        run.warn(
            f"The inventory lacks {', '.join(move.absent)}, so a key of the archive stays as a reader. Once every"
            " control-plane node is back or deleted, run day2.kubeadm.encryption."
        )
    makes_key = move.stage == TRUST and not move.target and settings.goal not in (DISABLED, RESTORED)
    if makes_key and settings.is_kubespray:
        run.warn(
            "If no host in its run has the encryption file, Kubespray takes a key from"
            " credentials/kube_encrypt_token.creds, and that is not the new one. To make it fail instead, put this in"
            " the inventory:",
            NO_FALLBACK,
        )


def _erase_old_values(run: Run, key: Key, reports: Reports) -> None:
    first, stacked = run.inventory.control_plane[0], [host for host, each in reports.items() if each.get("runs_etcd")]
    members = run.active(dict.fromkeys([*run.inventory.etcd, *stacked]))
    call = key.call(run, first, "plan_defrag", etcd_hosts=len(members))
    found = run.call("Find whether old values are left, and whether etcd can spare a member", {first: call})
    if found[first]["defragments"]:
        run.outcome.next_step = (
            "The keys are as they should be, but etcd's files may still hold old values. Repair the cause, then run"
            " day2.kubeadm.defrag with day2_force_defrag=true."
        )
        defrag.defragment(run, {host: {"force": True} for host in members})
        run.call("Say where copies of the old values remain", {first: key.call(run, first, "end_defrag")})
