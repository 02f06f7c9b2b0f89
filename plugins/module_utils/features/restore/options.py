"""What the steps of a restore are called with, and how far a host has got."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Mapping, Sequence

from ...config.components import APISERVER, ETCDS, LEASE_HOLDERS
from ...engine.rollout_options import RolloutOptions
from ...records import Json, record

PROGRESS = "restore.json"
# From MARKED on, a restore has begun and only goes forward.
PHASES = REHEARSED, MARKED, SWAPPING, SWAPPED, STARTED, DONE = (
    "rehearsed", "marked", "swapping", "swapped", "started", "done",
)  # fmt: skip


@dataclass(frozen=True)
class RestorePlan:
    """The controller's decision. It is the same for all hosts, and for every run that resumes it."""

    # It names the new etcd clusters, and the folders.
    id: str = ""
    archive: str = ""
    # By cluster: its `members` as for --initial-cluster, the `bump`, and the snapshot's `size` and `revision`.
    clusters: Mapping[str, Json] = field(default_factory=dict)
    # The members that keep the old data, each with its `cluster`, `name` and `peer_urls`.
    left_out: Sequence[Json] = ()
    # Set by a run that finds the restored cluster serving. Hosts that had no part in the restore then do nothing.
    only_checks: bool = False


@dataclass(frozen=True)
class Options(RolloutOptions):
    step: str = ""
    plan: Json = field(default_factory=dict)
    # For this host: the archive's keys and those of its snapshots, in an envelope; and where those have been put.
    sealed: str = ""
    folder: str = ""
    old_tokens: str = ""
    since: int = 0
    # Whether etcd is down, and this is no drill. Evicted pods are then the lesser harm.
    is_urgent: bool = False
    # The hosts whose rehearsal has failed.
    refused_by: Sequence[str] = ()

    @functools.cached_property
    def restore_plan(self) -> RestorePlan:
        return record(RestorePlan, self.plan)

    @property
    def members(self) -> list[str]:
        return [name for name in ETCDS if name in self.host.components and name in self.restore_plan.clusters]

    @property
    def control_plane(self) -> list[str]:
        return [name for name in (APISERVER, *LEASE_HOLDERS) if name in self.host.components]


def has_reached(progress: Mapping[str, object], phase: str) -> bool:
    return progress.get("phase") in PHASES[PHASES.index(phase) :]
