"""Keep the kubeconfig for kubeadm's file discovery."""

from __future__ import annotations

from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..phases import discovery
from ..settings.discovery import Discovery


def steps(run: Run) -> None:
    discovery.write(run, run.hosts)


OPERATION = Operation(steps, [Discovery], hosts=lambda inventory: inventory.nodes, tolerates=Tolerate.ANYTHING)
