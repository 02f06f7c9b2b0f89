"""Keep the kubelets' configuration and serving certificates right."""

from __future__ import annotations

from ...module_utils.config.components import KUBELET
from ..driver.operation import ROLLBACK, Operation
from ..driver.run import Run
from ..phases import kubelet, unnamed
from ..rollout.plan_text import plan_lines
from ..rollout.roll import Rules
from ..settings.kubelet import CONFIG, SERVING, AbsentFiles, Kubelet, KubeletFields
from ..settings.rollout import Restart, Rollout


def steps(run: Run) -> None:
    wanted = run.settings(Kubelet)
    if set(run.hosts) - set(wanted):
        run.warn(f"A host with neither {CONFIG} nor {SERVING} is left alone.")
    if kubelet.has_work(run):
        roll = kubelet.prepare(run, wanted, Rules())
        if roll.plan.turns:
            run.show_plan(plan_lines(roll.plan))
        kubelet.carry_out(run, roll)
    unnamed.conclude(run)


OPERATION = Operation(
    steps,
    (Kubelet, KubeletFields, AbsentFiles, Restart, Rollout),
    hosts=lambda inventory: inventory.nodes,
    restarts=[KUBELET],
    undo=ROLLBACK,
)
