"""Stage and roll the kubelets' configuration."""

from __future__ import annotations

from typing import Mapping

from ...module_utils.config.components import KUBELET
from ..driver.run import Run
from ..driver.steps import Call
from ..rollout import kubelets
from ..rollout import roll as rolls
from ..rollout.pending import STAGED, Pending
from ..rollout.roll import Roll, Rules
from ..settings.kubelet import AbsentFiles, Kubelet


def has_work(run: Run) -> bool:
    """Say whether anything is wanted of a kubelet, or a worker may have a file to remove."""
    return bool(run.settings(Kubelet) or set(run.settings(AbsentFiles)) - set(run.inventory.control_plane))


def prepare(run: Run, wanted: Mapping[str, Kubelet], rules: Rules) -> Roll:
    """Stage what is wanted of each kubelet, and plan a roll that restarts nothing else. It also removes files."""
    pending = rolls.pending_for(run, wanted, [KUBELET])
    calls = {
        host: Call("kubelet", {"settings": wanted[host].desired, "stage_id": run.id}, shape=STAGED) for host in pending
    }
    answers = run.call("Stage the kubelets' configuration", calls)
    for host, answer in answers.items():
        pending[host].note_staged(answer)
    for host, absent in run.settings(AbsentFiles).items():
        # On a control-plane host, a file goes with the flags, unless it is the kubelet that gives it up.
        given_up = [each["before"] for each in answers.get(host, {}).get("changes", {}).get(KUBELET, [])]
        paths = [path for path in absent.paths if path in given_up or host not in run.inventory.control_plane]
        if paths:
            pending.setdefault(host, Pending()).remove_files = paths
    for lines in dict.fromkeys(wanted[host].kubespray_lines for host in run.active(wanted)):
        if lines:
            run.warn("Kubespray will undo the change to the kubelet, unless its inventory has:", lines)
    return rolls.prepare(run, pending, rules)


def carry_out(run: Run, roll: Roll) -> None:
    """Take the turns, one node first. Then approve what waits, prove all kubelets, and record what they share."""
    rolls.carry_out(run, roll)
    if run.settings(Kubelet):
        kubelets.finish(run, roll.kubelet_reports(run))
