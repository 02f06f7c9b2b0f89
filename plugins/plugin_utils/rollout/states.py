"""Say what a failed run has left on each host, by the hosts' journals."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Collection

from ...module_utils.node.journal import UNDO_SUFFIX
from .. import host_facts
from ..driver.operation import ROLLBACK
from ..driver.outcome import Outcome
from ..driver.steps import Controller
from ..report.words import some
from . import runs

FINISH_OR_ROLL_BACK = "Run again to finish, or run day2.kubeadm.rollback to put all of it back."


@dataclass(frozen=True)
class Left:
    lines: list[str] = field(default_factory=list)
    # Whether a file of the run, or of one that it went on with, is in place on any host.
    keeps_files: bool = False

    def advice(self, outcome: Outcome) -> str:
        return FINISH_OR_ROLL_BACK if self.keeps_files and outcome.undo == ROLLBACK else ""


def after_failure(controller: Controller, run_id: str, failed: Collection[str], undone: Collection[str]) -> Left:
    """Describe the trusted hosts, those that have failed, and any other that keeps a file."""
    in_play = controller.vars["ansible_play_hosts_all"]
    histories = host_facts.histories(controller.state, in_play)
    ours = {*runs.together(histories, run_id), *runs.unfinished(histories), run_id + UNDO_SUFFIX, *undone}
    keepers = runs.keepers(histories, ours)
    named = [host for host in in_play if host in {*controller.inventory.etcd_and_control_plane, *failed, *keepers}]
    unreached = [host for host in named if host not in histories and host not in failed]
    lines = runs.states(histories, [host for host in named if host not in unreached], ours)
    if unreached:
        lines.append(f"{some(unreached)}: not reached in this run.")
    return Left(lines, bool(keepers))
