"""Stage and roll the kubelets' configuration."""

from __future__ import annotations

from typing import Mapping

from ...module_utils.config.components import KUBELET
from ..driver.run import Run
from ..driver.steps import Call
from ..rollout import kubelets
from ..rollout import roll as rolls
from ..rollout.pending import STAGED
from ..rollout.roll import Roll, Rules
from ..settings.kubelet import Kubelet


def prepare(run: Run, wanted: Mapping[str, Kubelet], rules: Rules) -> Roll:
    """Stage what is wanted of each kubelet, and plan a roll that restarts nothing else."""
    pending = rolls.pending_for(run, wanted, [KUBELET])
    calls = {
        host: Call("kubelet", {"settings": wanted[host].desired, "stage_id": run.id}, shape=STAGED) for host in pending
    }
    for host, answer in run.call("Stage the kubelets' configuration", calls).items():
        pending[host].note_staged(answer)
    for lines in dict.fromkeys(wanted[host].kubespray_lines for host in run.active(pending)):
        if lines:
            run.warn("Kubespray will undo the change to the kubelet, unless its inventory has:", lines)
    return rolls.prepare(run, pending, rules)


def carry_out(run: Run, roll: Roll) -> None:
    """Take the turns, one node first. Then approve what waits, prove all kubelets, and record what they share."""
    rolls.carry_out(run, roll)
    kubelets.finish(run, roll.kubelet_reports(run))
