"""The options of the step upgrade."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from ...config.releases import Release, release
from ...engine.rollout_options import RolloutOptions


@dataclass(frozen=True)
class Options(RolloutOptions):
    # observe, cluster, prepare, etcd, control_plane, finish or kubelet, in that order.
    step: str = ""
    version: str = ""
    # The version that the cluster comes from.
    previous: str = ""
    # For prepare, the tag that the operator has asked for, if any. For etcd, the tag of that stage.
    etcd_tag: str = ""
    # The folder into which the controller has put the programs. Without it, they come from the host's repositories.
    upload_dir: str = ""
    # The images that every node needs, such as kube-proxy's.
    images: Sequence[str] = ()
    ignore_preflight_errors: Sequence[str] = ()
    # The addons that belong to another tool.
    skip_addons: Sequence[str] = ()

    @property
    def target(self) -> Release:
        return release(self.version)
