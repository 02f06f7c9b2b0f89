"""Refuse to roll back a stage of a CA's rotation, since the cluster may depend on that stage already."""

from __future__ import annotations

from typing import Collection

from ...engine.change import Feature
from ...node.authorities import ROTATION
from ...node.host import Host


class CaRotation(Feature):
    name = "trust"

    def against_rollback(self, host: Host, paths: Collection[str]) -> str | None:
        if host.state.path(ROTATION) not in paths:
            return None
        return "was a stage of a CA's rotation. Go back with day2.kubeadm.rotate_ca and day2_ca_stage=abort"
